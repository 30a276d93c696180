"""Finding clipped peaks, and bringing them back."""

import numpy as np
import pytest
import soxr
from helpers import at_rate, melody, noise, snr, tone

import timbrel
from timbrel import Audio
from timbrel.dsp.repair.clipping import flat_tops
from timbrel.dsp.repair.declipping import declipped

RATE = 24000


def clipped(samples, lower=0.3, upper=0.3):
    peak = abs(samples).max()
    return samples.clip(-lower * peak, upper * peak)


@pytest.mark.parametrize("seed", range(6))
def test_peaks_come_back_at_any_rate_and_level_and_nothing_else_moves(speech, seed):
    rng, rate = np.random.default_rng(seed), (8000, 16000, 22050, 44100, 48000, 96000)[seed]
    clean = at_rate(speech, rate).samples * np.float32(10 ** rng.uniform(-3, 0))
    given = clipped(clean, *rng.uniform(0.2, 0.45, 2))
    flat = flat_tops(given)
    mended = declipped(given, flat, rate)
    assert flat[given != clean].all() and flat.sum() < 1.2 * (given != clean).sum()
    assert snr(mended, clean) > snr(given, clean) + 5
    assert (mended == given)[~flat].all() and (abs(mended) >= abs(given)).all()


def test_pieces_of_a_recording_agree(speech):
    given, start, margin = clipped(speech.samples), 12345, RATE
    flat = flat_tops(given)
    piece = declipped(given[start:], flat[start:], RATE, start)
    assert snr(piece[margin:], declipped(given, flat, RATE)[start + margin :]) > 80


def test_clipping_is_mended_under_the_ripple_of_resampling_or_an_mp3(speech, tmp_path):
    clean = at_rate(speech, 44100).samples
    Audio(clipped(clean), 44100).save(tmp_path / "in.mp3")
    resampled = Audio(soxr.resample(clipped(clean), 44100, 16000), 16000)
    for given in (timbrel.load(tmp_path / "in.mp3"), resampled):
        true, mended = at_rate(speech, given.rate).samples, timbrel.Restorer(fix="clipping")(given)
        given, mended = given.samples[: len(true)], mended.samples[: len(true)]
        assert snr(mended, true) > snr(given, true) + 4


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
@pytest.mark.parametrize("hz", [50, 440, 997, 1000, 3000])
def test_a_tone_is_not_clipped(rate, hz):
    wave = tone(hz, rate, rate, 0.5)
    for samples in (wave, wave + noise(rate, 0.005)):
        assert not flat_tops(samples).any()


def test_square_waves_stay_square():
    notes = np.concatenate([np.sign(tone(hz, RATE, RATE // 4) + 1e-6) for hz in (110, 220, 330)])
    assert snr(declipped(notes, flat_tops(notes), RATE), notes) > 30


def test_only_a_named_repair_raises_music(restorer):
    music = Audio(clipped(melody(6, RATE), 0.5, 0.5), RATE)

    def rise(restore, audio):
        return abs(restore(audio).samples).max() / abs(audio.samples).max()

    assert rise(restorer, music) < 1.3 < rise(timbrel.Restorer(fix="clipping"), music)


def test_conservative_takes_the_distortion_away_and_gets_no_louder(restorer, speech):
    talk = Audio(clipped(speech.samples), RATE)
    made = timbrel.Restorer(conservative=True)(talk).samples
    assert made.std() <= talk.samples.std() < restorer(talk).samples.std()
    before, after = (x[: 7 * RATE].reshape(28, -1).std(axis=1) for x in (talk.samples, made))
    assert (after < 1.05 * before + 1e-4).all()
    wrong = [1 - np.corrcoef(x, speech.samples)[0, 1] ** 2 for x in (talk.samples, made)]
    assert wrong[1] < 0.7 * wrong[0]
