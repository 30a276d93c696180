"""Ways of talking that read speech lacks, made from it."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from timbrel.degradations import filters
from timbrel.dsp.stft import istft, stft
from timbrel.training.data.sampler import Crop

SIZE = 512
QUEFRENCY = 36  # samples; under the period of any voice


def whispered(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Noise under the speech's envelope, with little under its first formant, at the same RMS."""
    padded = np.pad(samples, SIZE)
    cepstra = fft.irfft(np.log(abs(stft(padded, SIZE)) + 1e-5))
    cepstra[:, QUEFRENCY : 1 - QUEFRENCY] = 0
    envelope = np.exp(rng.uniform(0.75, 1) * fft.rfft(cepstra).real)
    air = stft(rng.standard_normal(len(padded), np.float32), SIZE)
    corner, order = filters.log_uniform(rng, 400, 1400), rng.uniform(2, 4)
    whisper = istft(envelope * air)[SIZE : SIZE + len(samples)]
    whisper = filters.shape(whisper, rate, lambda hz: 1 / (1 + (corner / hz) ** order))
    return whisper * np.float32(filters.rms(samples) / filters.rms(whisper))


def overlapped(first: Crop, second: Crop, rng: Generator) -> Crop:
    """Both at once, the second up to 9 dB quieter. The pitch is the first's, where it has one."""
    return Crop(
        first.samples + np.float32(10 ** (rng.uniform(-9, 0) / 20)) * second.samples,
        np.where(first.pitch > 0, first.pitch, second.pitch),
        min(first.bandwidth, second.bandwidth),
    )
