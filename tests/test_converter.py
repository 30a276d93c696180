import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import SAID, at_rate, band_db, db, lag, mel_error, noise, snr
from voices import at_pitch, contour, semitones, sung, with_hum

import timbrel
from timbrel import TimbrelError
from timbrel.runtime.conversion.reference import sampled_voices
from timbrel.text.recognition import recogniser


@pytest.fixture(scope="module")
def michael():
    return timbrel.load(sampled_voices()["michael"])


@pytest.fixture(scope="module", params=["converter", "cotatron"])
def convert(request):
    converter = timbrel.Converter("michael", request.param)
    return lambda audio, text=SAID: converter(audio, text if converter.reads_text else None)


def test_pitch_moves_to_the_voice_and_keeps_its_melody(convert, speech, michael):
    made, own = semitones(convert(speech)), semitones(speech)
    assert np.nanmedian(made) == pytest.approx(np.nanmedian(semitones(michael)), abs=1.5)
    assert np.nanquantile(abs(made - own - np.nanmedian(made - own)), 0.8) < 0.5


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_hum_in_the_input_does_not_change_the_melody(convert, speech, mains_hz):
    made, clean = (semitones(convert(each)) for each in (with_hum(speech, mains_hz), speech))
    moves = (made - clean)[~np.isnan(clean)]
    assert abs(np.nanmedian(moves)) < 1.2
    assert np.mean(abs(moves - np.nanmedian(moves)) < 0.5) > 0.65


@pytest.mark.parametrize(("hz", "voiced"), [(255, 0.8), (310, 0.8), (415, 0.6)])
def test_high_voice_serves_as_input_and_as_voice(speech, michael, hz, voiced):
    high = at_pitch(speech, hz)
    for audio, voice in [(high, michael), (speech, high)]:
        made, own = semitones(timbrel.Converter(voice)(audio)), semitones(audio)
        wanted = np.nanmedian(semitones(voice)) - np.nanmedian(own)
        assert np.nanquantile(made - own, [0.1, 0.9]) == pytest.approx([wanted] * 2, abs=1.5)
        assert np.mean(~np.isnan(made)[~np.isnan(own)]) > voiced


def test_melody_keeps_its_intervals_and_its_key_to_the_end():
    notes = np.r_[np.tile([0, 4, 7, 2], 10), np.tile([9, 12, 7, 11], 10)]
    song = sung(notes)
    song.samples[15 * 24000 : 16 * 24000] = 0
    moves = (semitones(timbrel.Converter("michael")(song)) - semitones(song))[20::40]
    whole = round(np.nanmedian(moves))
    assert whole < -8 and np.nanmax(abs(np.delete(moves, [37, 38, 39]) - whole)) < 0.25


def test_singing_serves_as_a_voice(speech):
    song = sung([0, 2, 4, 5, 4, 2, 0, 2])
    made = semitones(timbrel.Converter(song)(speech))
    assert np.nanmedian(made) == pytest.approx(np.nanmedian(semitones(song)), abs=1.5)


def test_each_of_two_people_moves_to_the_voice(speech, michael):
    turns = [np.pad(at_pitch(speech, hz).samples[:72000], (0, 7200)) for hz in (110, 230, 110, 230)]
    made = timbrel.Converter(michael)(timbrel.Audio(np.concatenate(turns), 24000))
    for turn in np.array_split(semitones(made), 4):
        assert np.nanmedian(turn) == pytest.approx(np.nanmedian(semitones(michael)), abs=2)


def test_noise_in_the_voice_is_not_copied(speech, michael):
    voice = michael.samples[: 8 * michael.rate]
    noisy = voice + noise(len(voice), 0.5 * voice.std())
    clean, made = (
        timbrel.Converter(timbrel.Audio(x, michael.rate))(speech) for x in (voice, noisy)
    )
    assert mel_error(made, clean) < 0.3


def test_a_higher_rate_gets_its_treble(cli, speech):
    speech.save("in.wav")
    assert cli("convert", "in.wav", "--voice", "heart", "--rate", 48000, "-o", "a.wav").code == 0
    made = timbrel.load("a.wav")
    assert (made.rate, len(made.samples)) == (48000, 2 * len(speech.samples))
    below = band_db(made.samples, 48000, 8000, 11000)
    assert below - 25 < band_db(made.samples, 48000, 13000, 16000) < below


@pytest.mark.parametrize(("said", "written"), [("damage", "monkey"), ("boxes", "yellow")])
def test_the_sound_wins_over_a_wrong_word(speech, said, written):
    made = timbrel.Converter("heart", "cotatron")(speech, SAID.replace(said, written))
    assert said in recogniser("openai/whisper-tiny")(made.samples, made.rate).lower()


def test_duration_loudness_timing_and_pauses_are_the_inputs(convert, speech):
    samples = np.pad(speech.samples, 24000) + noise(len(speech.samples) + 48000, 1e-4)
    audio = at_rate(timbrel.Audio(0.1 * samples, 24000), 44100)
    made = convert(audio)
    assert made.duration == pytest.approx(audio.duration, abs=1e-4)
    assert db(made.samples) == pytest.approx(db(audio.samples), abs=1)
    assert db(made.samples[:20000]) < db(audio.samples[:36000]) + 3
    assert abs(lag(contour(made), contour(audio))) <= 1
    assert "Voice converted" in made.details.tags["comment"]


def test_long_recording_comes_out_like_its_parts(convert, speech):
    one = np.pad(speech.samples, (0, 12800 - len(speech.samples) % 256))
    made = convert(timbrel.Audio(np.tile(one, 7), 24000), " ".join([SAID] * 7))
    first, *rest = (timbrel.Audio(part, 24000) for part in np.split(made.samples, 7))
    assert max(mel_error(part, first) for part in rest) < 0.3


@pytest.mark.parametrize("count", [1, 300, 30000])
def test_silence_of_any_length_stays_silent(count):
    made = timbrel.Converter("heart")(timbrel.Audio(np.zeros(count), 24000))
    assert len(made.samples) == count and abs(made.samples).max() < 1e-5


@pytest.mark.parametrize("shift", [0, -3])
def test_kept_pitch_moves_only_by_the_semitones(speech, shift):
    made = timbrel.Converter("michael", pitch=shift, keep_pitch=True)(speech)
    assert np.nanmedian(semitones(made) - semitones(speech)) == pytest.approx(shift, abs=0.3)


def test_silences_in_the_voice_are_ignored(speech, michael):
    short = michael.samples[: 5 * michael.rate]
    voices = [timbrel.Audio(np.pad(short, each * michael.rate), michael.rate) for each in (0, 20)]
    assert mel_error(*(timbrel.Converter(voice)(speech) for voice in voices)) < 0.2


@pytest.mark.parametrize("samples", [np.zeros(48000), noise(48000, 0.1), "half a second"])
def test_too_little_speech_is_no_voice(speech, samples):
    samples = np.pad(speech.samples[8000:20000], 48000) if isinstance(samples, str) else samples
    with pytest.raises(TimbrelError, match="at least a second"):
        timbrel.Converter(timbrel.Audio(samples, 24000))


def test_long_voice_needs_no_more_memory(speech, tmp_path):
    peaks = []
    for seconds in (30, 150):
        timbrel.Audio(np.resize(speech.samples, 24000 * seconds), 24000).save(
            tmp_path / f"{seconds}.wav"
        )
        tracemalloc.start()
        timbrel.Converter(tmp_path / f"{seconds}.wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.15 * peaks[0]


def test_voice_may_be_files_or_their_folder(cli, phrase, michael):
    phrase.save("in.wav")
    for name, part in zip("ab", np.split(michael.samples[:192000], 2), strict=True):
        timbrel.Audio(part, michael.rate).save(f"voice/{name}.wav")
    ways = [
        "in.wav --voice voice",
        "in.wav --voice voice/a.wav voice/b.wav",
        "--voice voice/a.wav --voice voice/b.wav in.wav",
    ]
    wanted = timbrel.Converter(["voice/a.wav", "voice/b.wav"])(phrase)
    for way in ways:
        assert cli("convert", *way.split(), "-o", "out.flac", "--overwrite").code == 0
        made = timbrel.load("out.flac")
        assert snr(made.samples, wanted.samples) > 40
        assert "Voice converted by Timbrel" in made.details.tags["comment"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--voice nobody", "george"),
        ("--voice a.wav --model cotatron", "by its name"),
        ("--voice heart --text hello", "no text"),
        ("--voice heart --pitch 99", "semitones"),
        ("--voice heart --model restorer", "not a converter"),
        ("--voice heart --model cotatron --text ...", "no words"),
        ("--voice heart --model cotatron --whisper .", "Whisper"),
    ],
)
def test_mistaken_arguments_are_named(cli, phrase, arguments, cause):
    phrase.save("a.wav")
    assert cli("convert", "a.wav", "-o", "b.wav", *arguments.split()).failed_with(cause)
    assert not Path("b.wav").exists()


@pytest.mark.parametrize(
    "text",
    ["Yes.", "Seven purple monkeys juggle loudly while Monday rushes by.", SAID * 3, SAID[:25]],
)
def test_transcript_that_does_not_fit_is_an_error(speech, text):
    with pytest.raises(TimbrelError, match="does not fit"):
        timbrel.Converter("heart", "cotatron")(speech, text)


def test_transcript_comes_from_the_option_or_the_file_beside_or_whisper(cli, speech):
    speech.save("in/a.wav")
    command = "convert", "in/a.wav", "--model", "cotatron", "--voice", "Heart", "-o"
    assert cli(*command, "heard.wav", "--whisper", "openai/whisper-tiny").code == 0
    assert cli(*command, "given.wav", "--text", SAID).code == 0
    Path("in/a.TXT").write_text(f"\r\n{SAID.upper()}\r\n", "utf-8-sig")
    assert cli(*command, "out", "--whisper", "unused").code == 0
    heard, given, beside = map(timbrel.load, ("heard.wav", "given.wav", "out/a.wav"))
    assert np.array_equal(given.samples, beside.samples) and mel_error(heard, given) < 0.25
    Path("in/a.TXT").write_text(f"Oh, {SAID}")
    assert "--overwrite" in cli(*command, "out", "--whisper", "unused").err


def test_voices_are_listed_and_each_has_a_recording(cli):
    names = [line.split()[0] for line in cli("voices").out.splitlines()]
    assert len(names) >= 8 and names == list(sampled_voices())


def test_changed_voice_file_is_read_again(cli, phrase):
    phrase.save("in/a.wav")
    for name in ("heart", "george"):
        timbrel.load(sampled_voices()[name]).save("voice.wav", overwrite=True)
        ran = cli("convert", "in", "--voice", "voice.wav", "-o", "out")
    assert "not from this input and these settings" in ran.err
