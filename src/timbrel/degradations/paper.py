"""The degradations of the SelfRemaster paper. Each ends at a peak of -3 dBFS."""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from timbrel.dsp.resample import resample


def _normalised(samples: np.ndarray, peak: float = 10 ** (-3 / 20)) -> np.ndarray:
    return (samples * (peak / (abs(samples).max() + 1e-12))).astype(np.float32)


def band_limited(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """One causal low-pass biquad at 1 kHz, with a Q of 1."""
    angle = 2 * np.pi * 1000 / rate
    cosine, damping = np.cos(angle), np.sin(angle) / 2
    return _normalised(lfilter([1, 2, 1], [1 + damping, -2 * cosine, 1 - damping], samples))


def clipped(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    return _normalised(_normalised(samples, 1).clip(-0.25, 0.25))


def quantised(
    samples: np.ndarray, rate: int, rng: Generator, levels: int = 128, low_rate: int = 8000
) -> np.ndarray:
    """µ-law steps that are never expanded again, then a trip to `low_rate` and back."""
    mu = levels - 1
    companded = np.sign(samples) * np.log1p(mu * abs(_normalised(samples, 1))) / np.log1p(mu)
    stepped = (2 * np.floor(mu * (companded + 1) / 2 + 0.5) / levels - 1).astype(np.float32)
    narrow = resample(np.pad(stepped, (0, rate // low_rate + 2)), rate, low_rate)
    return _normalised(resample(narrow, low_rate, rate)[: len(samples)])


def randomly_quantised(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """The fault of the paper's pre-training."""
    levels, low_rate = 2 * rng.integers(32, 513), rng.choice([8000, 11025, 12000, 16000])
    return quantised(samples, rate, rng, int(levels), int(low_rate))


def overdrive(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """40 dB of gain into an uneven cubic soft clipper."""
    samples = _normalised(samples)
    driven = (100 * samples + 0.1).clip(-1, 1)
    centred = lfilter([1, -1], [1, -0.995], driven - driven**3 / 3)
    return _normalised((0.5 * samples + 0.75 * centred).clip(-1, 1))
