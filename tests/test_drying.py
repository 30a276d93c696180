import numpy as np
import pytest
from helpers import noise
from scipy.signal import fftconvolve
from voices import sung

from timbrel.dsp.channel import LEVEL, active_rms
from timbrel.dsp.logmel import to_log_mel
from timbrel.dsp.stft import stft
from timbrel.training.tasks.restoration.drying import drying_gains


def mel_of(samples):
    return to_log_mel(stft((samples * LEVEL / active_rms(samples)).astype("f4")))


def loud_loss_db(log_mel):
    return -20 * np.log10(drying_gains(log_mel)[log_mel > log_mel.max() - 2].mean())


@pytest.mark.parametrize("seed", range(3))
def test_floor_goes_and_speech_stays(phrase, seed):
    samples = np.pad(phrase.samples, (12000, 0))
    noisy = samples + noise(len(samples), 0.02 * phrase.samples.std(), seed)
    log_mel = mel_of(np.pad(noisy, (0, 9000)))  # as a crop that reaches past its clip
    assert np.median(drying_gains(log_mel)[:35]) < 0.2 and loud_loss_db(log_mel) < 0.5


@pytest.mark.parametrize("start_s", [0.3, 1, 2, 3, 4])
def test_faint_sounds_of_speech_with_no_noise_are_not_taken_for_a_floor(speech, start_s):
    log_mel = mel_of(speech.samples[int(start_s * speech.rate) :][:48000])
    loudness = np.exp(0.4 * log_mel)
    assert (loudness * drying_gains(log_mel) ** 0.4).sum() > 0.91 * loudness.sum()


def test_a_room_loses_more_than_dry_speech(phrase):
    room = noise(9600, 0.03) * np.exp(-np.arange(9600) / 1600)
    room[0] = 1
    dry, wet = (np.pad(x, 12000) for x in (phrase.samples, fftconvolve(phrase.samples, room)))
    assert loud_loss_db(mel_of(dry)) < 0.33 < loud_loss_db(mel_of(wet))


def test_song_has_no_floor_to_lose_and_silence_stays_finite():
    assert loud_loss_db(mel_of(sung([0, 2, 4, 2]).samples)) < 2
    assert np.isfinite(np.log(drying_gains(to_log_mel(stft(np.zeros(9000, "f4")))))).all()
