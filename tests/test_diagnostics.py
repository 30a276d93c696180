import csv
import io
import json

import numpy as np
import pytest
from helpers import EXAMPLES, at_rate, clicked, db, hum, melody, noise, tone

import timbrel
from timbrel import Audio
from timbrel.degradations.filters import shape

RATE = 24000


@pytest.fixture(scope="module")
def talk(speech):
    """With a second's pause at each end."""
    return np.pad(speech.samples, RATE)


def track(samples, rate=RATE):
    (only,) = timbrel.inspect(Audio(samples, rate)).tracks
    return only


def test_clean_speech_has_no_faults(talk):
    found = track(talk)
    assert (found.tones, found.clicks, found.clipped) == ([], 0, 0)
    assert {span.kind for span in found.timeline} == {"speech", "silence"}
    assert found.timeline[0].start == 0 and found.timeline[-1].end == len(talk) / RATE


@pytest.mark.parametrize(("rate", "size"), [(8000, 0.003), (24000, 0.01), (44100, 0.0005)])
def test_levels_are_true_at_any_rate(talk, speech, rate, size):
    samples = at_rate(Audio(talk, RATE), rate).samples
    found = track(samples + noise(len(samples), size), rate)
    assert found.noise_db == pytest.approx(20 * np.log10(size), abs=1.5)
    assert found.speech_db == pytest.approx(db(at_rate(speech, rate).samples), abs=1.5)
    octaves = found.noise_spectrum(rate)
    assert octaves[2000] - octaves[500] == pytest.approx(6, abs=1.5)  # white noise


@pytest.mark.parametrize("top_hz", [3400, 7000])
def test_bandwidth_is_the_sounds_and_not_the_hisss(talk, top_hz):
    narrow = at_rate(Audio(shape(talk, RATE, lambda hz: hz < top_hz), RATE), 48000).samples
    found = track(narrow + noise(len(narrow), 3e-4), 48000)
    assert found.bandwidth_hz == pytest.approx(top_hz, abs=250)


@pytest.mark.parametrize("hz", [49.9, 60.1, 52])
def test_hum_is_found_with_its_drift(talk, hz):
    samples = np.tile(talk, 5)
    (found,) = track(samples + hum(np.linspace(hz - 0.15, hz + 0.15, len(samples)), RATE)).tones
    assert found.hz == pytest.approx(hz, abs=0.06) and found.harmonics >= 7
    assert 0.12 < found.drift_hz < 0.32


def test_a_line_up_tone_and_held_notes_are_no_whistles(talk):
    chord = sum(tone(hz, RATE, 14 * RATE, 0.05) for hz in (220, 277.2, 329.6, 440, 659.3))
    for sound in (tone(1000, RATE, 30 * RATE, 0.1), chord):
        assert track(np.r_[sound, talk] + noise(len(sound) + len(talk), 1e-3)).tones == []


def test_clicks_and_clipping_are_counted(talk):
    assert 25 <= track(clicked(talk, 30)).clicks <= 30
    limit = 0.4 * abs(talk).max()
    true = np.mean(abs(talk) >= limit)
    assert track(0.1 * talk.clip(-limit, limit)).clipped == pytest.approx(true, rel=0.25)
    assert track(tone(200, RATE, RATE)).clipped == 0


def test_timeline_places_the_music(talk):
    found = track(np.r_[talk, melody(5, RATE), talk])
    (music,) = [span for span in found.timeline if span.kind in ("music", "singing")]
    assert (music.start, music.end) == pytest.approx(len(talk) / RATE + np.array([0, 5]), abs=0.8)


def test_each_relation_of_channels_is_named(talk):
    hiss, rest = noise((2, 2 * len(talk)), 1e-3), np.zeros_like(talk)
    first, second, both = np.r_[talk, rest], np.r_[rest, talk], np.tile(talk, 2)
    for expected, channels in [
        ("same", [both, both]),
        ("stereo", np.add([both, 0.5 * np.roll(both, 17)], hiss)),
        ("stereo", np.add([first + 0.6 * second, 0.6 * first + second], hiss)),
        ("separate", np.add([first + 0.05 * second, 0.3 * second], hiss)),
        ("separate", np.add([both, 0 * both], 3 * hiss)),
        ("dead", [0 * both + 0.01, both]),
        ("inverted", np.add([both, -both], hiss)),
    ]:
        assert timbrel.inspect(Audio(channels, RATE)).channels.relation == expected


@pytest.mark.parametrize("count", [1, 2047, 2048, 5000])
@pytest.mark.parametrize("rate", [4000, 44100, 384000])
def test_short_and_silent_audio_is_measured(count, rate):
    for samples in (np.zeros(count), noise(count, 0.1), noise((2, max(count, 33)), 0.1)):
        found = timbrel.inspect(Audio(samples, rate))
        assert found.tracks[0].timeline[-1].end == samples.shape[-1] / rate


def test_command_lists_a_folder_and_names_what_fails(cli, talk, tmp_path):
    Audio(talk + hum(np.full(len(talk), 50.0), RATE), RATE).save("=tapes/hum.wav")
    Audio(talk, RATE).save("=tapes/side b/clean.flac")
    (tmp_path / "=tapes/cut.flac").write_bytes((EXAMPLES / "clean.flac").read_bytes()[:30000])
    ran = cli("inspect", "=tapes", "--format", "CSV")
    assert ran.failed_with("cut.flac")
    rows = {row["file"]: row for row in csv.DictReader(io.StringIO(ran.out))}
    assert float(rows["./=tapes/hum.wav"]["hum_hz"]) == pytest.approx(50, abs=0.05)
    assert rows["./=tapes/side b/clean.flac"]["hum_hz"] == ""
    assert cli("inspect", "=tapes", "--salvage", "-o", "all.json").code == 0
    files = json.loads((tmp_path / "all.json").read_text())["files"]
    assert len(files) == 3 and files["=tapes/hum.wav"]["tracks"][0]["timeline"][1]["speech"]
    assert "snr_db" in cli("inspect", "=tapes/hum.wav").out
    assert cli("inspect", "=tapes", "-o", "=tapes/hum.wav", "--overwrite").failed_with("recording")


def test_sibilants_count_towards_the_bandwidth_though_there_is_no_pause(speech):
    endless = timbrel.Audio(np.resize(speech.samples, 45 * speech.rate), speech.rate)
    assert timbrel.inspect(endless).tracks[0].bandwidth_hz > 10000


def test_hum_on_a_slow_tape_is_hum(speech):
    time = np.arange(len(speech.samples)) / speech.rate
    hum = 0.01 * np.sin(2 * np.pi * 48.2 * np.c_[[1, 2]] * time).sum(axis=0)
    (tone,) = timbrel.inspect(timbrel.Audio(speech.samples + hum, speech.rate)).tracks[0].tones
    assert tone.harmonics and tone.hz == pytest.approx(48.2, abs=0.1)
