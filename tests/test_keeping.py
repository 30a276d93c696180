"""What `restore` keeps, what it repairs by signal processing, and what it says."""

from dataclasses import replace

import numpy as np
import pytest
import soxr
from helpers import at_rate, band_db, clicked, db, hum, melody, noise, random_pieces, snr, tone

import timbrel
from timbrel import Audio
from timbrel.degradations.filters import shape
from timbrel.runtime.engine.stages import cut
from timbrel.runtime.restoration.sparing import Doubting, spared
from timbrel.training.tasks.restoration.talk import whispered

RATE = 24000


@pytest.fixture(scope="module")
def talk(speech):
    return np.pad(speech.samples, RATE // 2)


def hissy(samples, size=0.002):
    return Audio(samples + noise(samples.shape, size), RATE)


def streamed(stream, samples, seed=0, most=6000):
    pieces = list(map(stream.push, random_pieces(samples, seed, most)))
    return np.concatenate([*pieces, stream.flush()], axis=-1)


@pytest.mark.parametrize("name", ["melody", "bleep", "whisper"])
def test_sound_between_speech_stays_and_its_hiss_goes(restorer, talk, name):
    sound = {
        "melody": melody(4, RATE),
        "bleep": tone(1000, RATE, RATE // 2, 0.1),
        "whisper": 0.3 * whispered(talk, RATE, np.random.default_rng(0)),
    }[name]
    given = hissy(np.r_[talk, sound, talk])
    kept = restorer(given).samples[len(talk) : -len(talk)]
    assert snr(kept, sound) > 18
    assert snr(kept, sound) > snr(given.samples[len(talk) : -len(talk)], sound) + 1


@pytest.mark.parametrize("conservative", [False, True])
def test_loud_sound_in_doubt_is_spared_and_a_mere_noise_is_not(talk, conservative):
    burst = tone(1100, RATE, RATE // 3, 0.1)
    given = hissy(np.r_[talk, burst, talk], 1e-4)
    found = timbrel.inspect(given)
    (track,), falls = found.tracks, []
    speech = (replace(track.timeline[0], end=found.seconds, kind="speech", speech=True),)
    for doubt in (True, False):
        tracks = (replace(track, timeline=speech, doubts=np.full_like(track.doubts, doubt)),)
        made = timbrel.Restorer(conservative=conservative)(given, replace(found, tracks=tracks))
        falls.append(db(burst) - db(made.samples[len(talk) : -len(talk)]))
    assert falls[0] < 2 and falls[1] > 6


def test_music_under_a_voice_stays_whole(restorer, talk):
    both = np.pad(talk, 2 * RATE)
    both += 0.3 * melody(len(both) / RATE, RATE)
    assert snr(restorer(hissy(both, 0.001)).samples, both) > 20


def test_live_stream_keeps_music_too(restorer, talk):
    music = melody(5, RATE)
    kept = streamed(restorer.stream(RATE), hissy(np.r_[talk, music]).samples)[len(talk) :]
    assert snr(kept[RATE:], music[RATE:]) > 20


def test_isolate_leaves_only_the_speech(talk):
    music = melody(4, RATE)
    alone = timbrel.Restorer(isolate=True)(hissy(np.r_[talk, music, talk])).samples
    assert db(alone[len(talk) : -len(talk)]) < db(music) - 25
    assert db(alone[-len(talk) :]) == pytest.approx(db(talk), abs=1)


def test_conservative_leaves_clean_speech_as_it_is(speech):
    assert snr(timbrel.Restorer(conservative=True)(speech).samples, speech.samples) > 30


def test_conservative_adds_nothing(talk):
    narrow = shape(talk, RATE, lambda hz: hz < 3400) + noise(len(talk), 0.003)
    cleaned = timbrel.Restorer(conservative=True)(Audio(narrow, RATE)).samples
    for low in range(200, 11000, 600):
        assert band_db(cleaned, RATE, low, low + 600) < band_db(narrow, RATE, low, low + 600) + 0.1
    assert snr(cleaned, narrow) > 12 and db(cleaned[:9000]) < db(narrow[:9000]) - 10


@pytest.mark.parametrize("rate", [8000, 44100])
def test_fix_makes_only_the_named_repairs(talk, rate):
    clean = at_rate(Audio(np.tile(talk, 4), RATE), rate).samples
    mains = hum(59.9 + 0.04 * np.sin(np.linspace(0, 9, len(clean))), rate)
    whistle, clicks = tone(0.355 * rate, rate, len(clean), 0.01), clicked(0 * clean, 60)
    faults = {"hum": mains, "whistle": whistle, "clicks": clicks}
    given = Audio(clean + sum(faults.values()), rate)
    for name, fault in faults.items():
        fixed = timbrel.Restorer(fix=[name.upper()])(given)
        assert fixed.rate == rate
        assert snr(given.samples - fixed.samples, fault) > (4 if name == "clicks" else 8)
    assert snr(timbrel.Restorer(fix="polarity")(given).samples, given.samples) > 100


def test_hiss_over_12_khz_goes_under_the_words_too(restorer, speech):
    wide = at_rate(Audio(np.pad(speech.samples, RATE), RATE), 48000).samples
    hiss = shape(noise(len(wide), 0.002), 48000, lambda hz: hz > 12500)
    up, down = (restorer(Audio(wide + each, 48000)).samples for each in (hiss, -hiss))
    assert band_db((up - down) / 2, 48000, 13e3, 2e4) < band_db(hiss, 48000, 13e3, 2e4) - 18


def test_each_person_on_a_track_comes_out_as_they_would_alone(restorer, talk):
    host, guest = np.r_[talk, 0 * talk], np.r_[0 * talk, 0.3 * talk]
    given = hissy(np.array([host, guest, 0 * host]))
    together = restorer(given).samples
    assert snr(together[1], restorer(Audio(given.samples[1], RATE)).samples) > 50
    assert db(together[2]) < db(given.samples[2]) - 15


def test_inverted_channel_is_mended(restorer, talk):
    left, right = restorer(Audio([talk, -talk], RATE)).samples
    assert snr(right, left) > 60 and db(left) == pytest.approx(db(talk), abs=1)


@pytest.mark.parametrize(("seed", "rate"), [(0, 16000), (1, 44100)])
def test_stream_with_the_diagnosis_equals_the_file(restorer, talk, seed, rate):
    host = at_rate(hissy(np.r_[talk, melody(9, RATE), talk]), rate).samples
    given = np.array([clicked(host, 9) + hum(np.full(len(host), 50.0), rate), host[::-1]])
    diagnosis = timbrel.inspect(audio := Audio(given, rate))
    stream = restorer.stream(rate, 2, diagnosis)
    assert snr(streamed(stream, given, seed, 30000), restorer(audio).samples) > 50
    with pytest.raises(timbrel.TimbrelError, match="diagnosis"):
        restorer.stream(rate, 1, diagnosis)


def test_command_says_what_it_did_and_reports_the_timeline(cli, talk, tmp_path):
    samples = np.r_[melody(5, RATE), talk, talk]
    hissy(samples + hum(np.full(len(samples), 50.1), RATE)).save("in.wav")
    ran = cli("restore", "in.wav", "-o", "out.wav", "--report", "report.html")
    assert "50.1 Hz hum removed" in ran.err and "music kept from 0:00 to 0:0" in ran.err
    assert ": music<" in (tmp_path / "report.html").read_text()
    assert cli("restore", "in.wav", "-o", "quiet.wav", "-q").err == ""
    assert cli("restore", "in.wav", "-o", "x.wav", "--fix", "hum,wow").failed_with("wow", "clicks")
    assert cli("restore", "in.wav", "-o", "x.wav", "--fix", "hum", "--isolate").failed_with("--fix")


def test_clipped_file_comes_back_under_full_scale_and_says_by_how_much(cli, talk):
    Audio((8 * talk).clip(-1, 1), RATE).save("in.wav")
    ran = cli("restore", "in.wav", "-o", "out.wav")
    assert "were clipped, and mended" in ran.err and "dB to avoid clipping" in ran.err
    assert 0.95 < abs(soxr.resample(timbrel.load("out.wav").samples, 1, 16)).max() <= 1


@pytest.mark.parametrize("cut_db", [4, 8, 10, 12, 30])
def test_no_hole_of_8_db_is_cut_in_what_may_be_a_second_talker(cut_db):
    source = np.ones((40, 100), "f4")
    log_mel = source - cut_db / 8.686 * (np.arange(40) == 20)[:, None]
    frames = {"source": source, "log_mel": log_mel, "level": 0, "coherence": source}
    assert 8.686 * (source - spared(frames | {"doubt": np.ones(40)})["log_mel"]).max() < 7.5
    assert (spared(frames | {"doubt": np.zeros(40)})["log_mel"] == log_mel).all()


@pytest.mark.parametrize(("usual_db", "left"), [(0, 1), (2, 1), (8, 0)])
def test_doubt_goes_where_sure_speech_is_cut_too_in_any_blocks(usual_db, left):
    source, doubt = np.ones((200, 100), "f4"), np.arange(200) >= 150
    log_mel = source - np.where(doubt, 12, usual_db)[:, None] / 8.686
    frames = {"source": source, "log_mel": log_mel, "level": np.zeros((200, 1)), "doubt": doubt}
    whole, stream = Doubting()(frames)["doubt"], Doubting()
    blocks = [stream(cut(frames, start, start + 7))["doubt"] for start in range(0, 200, 7)]
    assert whole == pytest.approx(left * doubt) and np.concatenate(blocks) == pytest.approx(whole)
