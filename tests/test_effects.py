"""Strength, transfer and named faults."""

import numpy as np
import pytest
from helpers import at_rate, band_db, db, lag, mel_error, noise, snr
from scipy.signal import butter, sosfilt, welch

import timbrel
from timbrel.degradations.named import fault_names


@pytest.fixture(scope="module")
def hissy(speech):
    return timbrel.Audio(speech.samples + noise(len(speech.samples), 0.02), speech.rate)


@pytest.fixture(scope="module")
def telephone(speech):
    narrow = sosfilt(butter(8, (400, 3000), "band", fs=speech.rate, output="sos"), speech.samples)
    return timbrel.Audio(narrow + noise(len(narrow), 0.001), speech.rate)


@pytest.mark.parametrize("rate", [24000, 48000])
def test_no_strength_leaves_the_audio_untouched(hissy, rate):
    audio = at_rate(hissy, rate)
    assert snr(timbrel.Restorer(strength=0)(audio).samples, audio.samples) > 50


def test_strength_moves_evenly_and_without_combing(hissy, speech):
    results = [timbrel.Restorer(strength=each)(hissy) for each in (0, 0.3, 0.6, 1)]
    errors = [mel_error(each, speech) for each in results]
    assert errors == sorted(errors, reverse=True)
    first, *between, last = (10 * np.log10(welch(each.samples)[1][2:-2]) for each in results)
    for spectrum in between:
        assert (spectrum > np.minimum(first, last) - 1).all()


@pytest.mark.parametrize("strength", [-0.1, 60, "nan"])
def test_strength_out_of_range_is_refused(cli, phrase, strength):
    phrase.save("a.wav")
    assert cli("restore", "a.wav", "-o", "b.wav", "--strength", strength).failed_with("0 to 1")


def test_another_strength_is_other_work(cli, phrase):
    phrase.save("in/a.wav")
    assert cli("restore", "in", "-o", "out", "--strength", 0.5).code == 0
    assert "--overwrite" in cli("restore", "in", "-o", "out").err


def test_transfer_takes_on_the_band_limit_and_the_noise(speech, telephone, hissy):
    def tilt(audio, low, high):
        return band_db(audio.samples, 24000, low, high) - band_db(audio.samples, 24000, 600, 2000)

    aged = timbrel.Transfer(telephone)(speech)
    assert tilt(aged, 5000, 9000) < tilt(speech, 5000, 9000) - 12
    assert tilt(aged, 50, 250) < tilt(speech, 50, 250) - 12
    paused = timbrel.Audio(np.pad(speech.samples, (24000, 0)), speech.rate)
    assert db(timbrel.Transfer(hissy)(paused).samples[:20000]) == pytest.approx(db(0.02), abs=3)


@pytest.mark.parametrize(("rate", "count"), [(8000, 1), (44100, 50001), (16000, 430_000)])
def test_transfer_keeps_rate_length_timing_and_channels(speech, hissy, rate, count):
    samples = np.resize(at_rate(speech, rate).samples, count)
    aged = timbrel.Transfer(hissy)(timbrel.Audio(np.stack([samples, samples]), rate))
    assert (aged.rate, aged.samples.shape) == (rate, (2, count))
    assert abs(lag(aged.samples[0], samples)) <= 2


def test_transfer_command_and_its_errors(cli, phrase, telephone):
    phrase.save("a.wav"), telephone.save("old.wav")
    timbrel.Audio(np.zeros(48000), 24000).save("silent.wav")
    assert cli("transfer", "a.wav", "--like", "old.wav", "-o", "b.wav").code == 0
    assert snr(timbrel.load("b.wav").samples, timbrel.Transfer("old.wav")(phrase).samples) > 40
    assert cli("transfer", "a.wav", "--like", "silent.wav", "-o", "c.wav").failed_with("speech")
    assert cli("transfer", "a.wav", "--like", "none.wav", "-o", "c.wav").failed_with("none.wav")


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize("name", fault_names())
def test_each_fault_keeps_the_shape_and_follows_its_seed(phrase, name, rate):
    audio = at_rate(phrase, rate)
    first, again = (timbrel.degrade(audio, name, seed=3).samples for _ in range(2))
    assert first.shape == audio.samples.shape and np.array_equal(first, again)
    assert rate == 8000 or not np.array_equal(first, audio.samples)


def test_degrade_command_takes_faults_as_people_type_them(cli, phrase):
    phrase.save("a.wav")
    assert cli("degrade", "a.wav", "--fault", "Paper_Clipped, hiss", "-o", "b.wav").code == 0
    cli("degrade", "a.wav", "--fault", "paper-clipped", "--fault", "hiss", "-o", "c.wav")
    assert np.array_equal(timbrel.load("b.wav").samples, timbrel.load("c.wav").samples)
    assert cli("degrade", "a.wav", "--fault", "wow", "-o", "d.wav").failed_with("'wow'", "hiss")


def test_long_recording_is_degraded_in_sections_with_no_seam(speech, monkeypatch):
    whole = timbrel.degrade(speech, "muffle", seed=1).samples
    monkeypatch.setattr("timbrel.degradations.named.SECTION_SAMPLES", 50000)
    pieced = timbrel.degrade(speech, "muffle", seed=1).samples
    assert pieced.shape == whole.shape and abs(pieced - whole).max() < 0.02 * abs(whole).max()


@pytest.mark.parametrize("has_treble", [True, False])
def test_transfer_passes_treble_only_if_the_old_recording_has_some(speech, has_treble):
    wide = timbrel.Restorer(rate=48000)(speech)
    like = wide if has_treble else at_rate(speech, 48000)
    aged = timbrel.Transfer(like)(wide).samples
    change = band_db(aged, 48000, 13e3, 16e3) - band_db(wide.samples, 48000, 13e3, 16e3)
    assert abs(change) < 6 if has_treble else change < -30
