import subprocess
import tracemalloc

import numpy as np
import pytest
import soundfile
from helpers import COMMAND, at_rate, band_db, db, lag, noise, random_pieces, snr
from voices import at_pitch, contour, rumble, semitones, sung

import timbrel
from timbrel import TimbrelError
from timbrel.dsp.level import frame_levels, typical_of
from timbrel.dsp.logmel import to_log_mel
from timbrel.dsp.resample import PromptResampler, resample
from timbrel.dsp.stft import stft
from timbrel.runtime.conversion.loudness import LiveLevel
from timbrel.runtime.conversion.reference import sampled_voices


@pytest.fixture(scope="module")
def converter():
    return timbrel.Converter("michael", threads=1)


def live(converter, audio):
    stream = converter.stream(audio.rate)
    return timbrel.Audio(np.concatenate([stream.push(audio.samples), stream.flush()]), stream.rate)


@pytest.mark.parametrize(
    ("seed", "rates"),
    list(
        enumerate([(48000, 24000), (24000, 44100), (8000, 24000), (22051, 24000), (24000, 24000)])
    ),
)
def test_prompt_resampler_gives_the_whole_result_in_time(seed, rates):
    samples, resampler, pieces, taken = noise(9000, 0.1, seed), PromptResampler(*rates), [], 0
    for block in random_pieces(samples, seed, 900):
        pieces.append(resampler.push(block))
        taken += len(block)
        assert taken / rates[0] - sum(map(len, pieces)) / rates[1] <= resampler.lag_s < 0.007
    made = np.concatenate([*pieces, resampler.push(samples[:0], last=True)])
    assert snr(made, resample(samples, *rates)) > 100


@pytest.mark.parametrize(("seed", "rate"), list(enumerate([48000, 44100, 24000, 8000])))
def test_any_blocks_give_one_result_within_150_ms(converter, phrase, seed, rate):
    audio, stream, pieces, taken = at_rate(phrase, rate), converter.stream(rate), [], 0
    for block in random_pieces(audio.samples, seed, rate // 25):
        pieces.append(stream.push(block))
        taken += len(block)
        assert (taken - sum(map(len, pieces))) / rate <= stream.latency <= 0.15
    made = np.concatenate([*pieces, stream.flush()])
    assert (stream.rate, len(made)) == (rate, taken)
    assert snr(made, live(converter, audio).samples) > 25
    with pytest.raises(TimbrelError, match="flushed"):
        stream.push(audio.samples)


@pytest.mark.parametrize("count", [0, 1, 255, 1025])
def test_length_is_exact(converter, count):
    stream = converter.stream(48000)
    assert len(stream.push(noise(count, 0.1))) + len(stream.flush()) == count


def test_it_has_the_voices_pitch_and_the_inputs_timing_and_loudness(converter, speech):
    made, voice = live(converter, at_rate(speech, 48000)), timbrel.load(sampled_voices()["michael"])
    assert np.nanmedian(semitones(made)) == pytest.approx(np.nanmedian(semitones(voice)), abs=2)
    assert lag(contour(made), contour(speech)) == 0
    assert db(made.samples) == pytest.approx(db(speech.samples), abs=2)
    below = band_db(made.samples, 48000, 8000, 11000)
    assert below - 25 < band_db(made.samples, 48000, 13000, 16000) < below


@pytest.mark.parametrize("seed", range(3))
def test_room_noise_before_the_speech_does_not_set_the_pitch(converter, speech, seed):
    samples = np.pad(at_pitch(speech, 220).samples[:60000], (24000 * 3**seed // 2, 0))
    noisy = timbrel.Audio(samples + rumble(len(samples), 0.1 * speech.samples.std(), seed), 24000)
    made, voice = live(converter, noisy), timbrel.load(sampled_voices()["michael"])
    found = np.nanmedian(semitones(made)[-250:])
    assert found == pytest.approx(np.nanmedian(semitones(voice)), abs=2.5)


@pytest.mark.parametrize(("seed", "gain"), [(0, 1), (1, 0.2)])
def test_room_tone_before_the_speech_is_not_made_a_vowel(converter, phrase, seed, gain):
    samples = gain * np.pad(phrase.samples, (96000, 24000))
    room = rumble(len(samples), 0.02 * gain * phrase.samples.std(), seed)
    made = live(converter, timbrel.Audio(samples + room, 24000)).samples
    given, left = (band_db(each[72000:90000], 24000, 300, 3000) for each in (room, made))
    assert left < given - 4  # as in any pause


def test_level_outlasts_a_long_pause(speech):
    sounds = speech.samples, rumble(24000, 0.003, 0)
    talk, room = (frame_levels(to_log_mel(stft(each))) for each in sounds)
    follow = LiveLevel()
    level = follow(talk, np.ones(len(talk), bool))[-1]
    assert level == pytest.approx(typical_of(talk), abs=0.2)
    for _ in range(200):
        last = follow(room, np.arange(len(room)) % 7 == 0)[-1]  # some noise passes for voiced
    assert last == pytest.approx(level, abs=0.3)


def test_melody_keeps_its_intervals(converter):
    song = sung([0, 4, 7, 2, 9, 12, 7, 0])
    moves = semitones(live(converter, song)) - semitones(song)
    assert np.nanquantile(abs(moves - round(np.nanmedian(moves))), 0.7) < 0.25


def test_each_of_two_people_moves_to_the_voice_once_heard(converter, speech):
    turns = [np.pad(at_pitch(speech, hz).samples[:72000], (0, 7200)) for hz in (110, 230, 110, 230)]
    made = live(converter, timbrel.Audio(np.concatenate(turns), 24000))
    first, _, *later = (np.nanmedian(turn) for turn in np.array_split(semitones(made), 4))
    assert later == pytest.approx([first, first], abs=3)


@pytest.mark.parametrize("size", [0, 1e-4])
def test_silence_stays_silent(converter, phrase, size):
    quiet = noise(24000, size)
    made = live(converter, timbrel.Audio(np.concatenate([quiet, phrase.samples, quiet]), 24000))
    for pause in (made.samples[:22000], made.samples[-22000:]):
        assert db(pause) < max(db(quiet) + 3, -140)


def test_memory_does_not_grow(converter, phrase):
    stream, sizes = converter.stream(24000), []
    tracemalloc.start()
    for _ in range(30):
        stream.push(np.pad(phrase.samples, (0, 7200)))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(sizes[20:]) < max(sizes[5:15]) + 20_000


def test_what_cannot_work_live_says_so(converter):
    with pytest.raises(TimbrelError, match="cannot work live"):
        timbrel.Converter("george", "cotatron").stream(48000)
    with pytest.raises(TimbrelError, match="mono"):
        converter.stream(48000).push(np.zeros((2, 960)))


def test_command_answers_before_its_input_ends(phrase, tmp_path):
    pair = np.stack([phrase.samples, -phrase.samples], axis=1)[:12000]
    soundfile.write(tmp_path / "in.wav", pair, 24000, "PCM_16")
    content = (tmp_path / "in.wav").read_bytes()
    command = [*COMMAND, "convert", "-", "--live", "--voice", "george", "-o", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(content[:-8])
        process.stdin.flush()
        early = process.stdout.read(2 * (12000 - 3600))  # all but 150 ms
        rest, _ = process.communicate(content[-8:], timeout=60)
    made = np.frombuffer((early + rest)[-24000:], "<i2") / 32768
    assert process.returncode == 0 and db(made) == pytest.approx(db(pair), abs=2)


def test_command_refuses_to_wait_for_the_end(cli):
    ran = cli("convert", "-", "--live", "--voice", "george", "--loudness", -16, "-o", "-")
    assert ran.failed_with("--live", "finishing")
