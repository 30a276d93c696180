"""Non-linear faults: clipping, companding and careless processing."""

import numpy as np
from numpy.random import Generator

from timbrel.degradations.filters import eq, log_uniform, resonate, rms, roll_off, shape
from timbrel.dsp.resample import resample
from timbrel.dsp.stft import istft, stft


def clip(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Hard clipping, or the soft saturation of tape and valves."""
    limit = log_uniform(rng, 0.04, 0.6) * float(abs(samples).max()) + 1e-9
    driven = samples / limit
    clipped = driven.clip(-1, 1) if rng.random() < 0.65 else np.tanh(driven)
    return clipped * (rms(samples) / rms(clipped))


def mu_law(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Coarse µ-law steps at a low rate; now and then never expanded, as in SelfRemaster."""
    low_rate = int(rng.choice([8000, 8000, 11025, 12000, 16000]))
    mu = round(log_uniform(rng, 32, 512)) - 1
    narrow = resample(samples, rate, low_rate)
    narrow /= abs(narrow).max() + 1e-9
    steps = np.rint(np.log1p(mu * abs(narrow)) / np.log1p(mu) * mu / 2) * 2 / mu
    coded = np.sign(narrow) * (steps if rng.random() < 0.2 else np.expm1(steps * np.log1p(mu)))
    wide = np.resize(resample(coded.astype("f4"), low_rate, rate), len(samples))
    return wide * (rms(samples) / rms(wide))


def compression(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Automatic gain or a compressor, which lifts the room and the noise between words."""
    hop = rate // 200
    frames = np.resize(samples, (-(-len(samples) // hop), hop))
    peaks = np.sqrt((frames**2).mean(axis=1)) + 1e-9
    release = np.arange(len(peaks)) * (0.005 / log_uniform(rng, 0.03, 0.5))
    followed = np.maximum.accumulate(np.log(peaks) + release) - release
    under = (np.log(peaks.max()) - rng.uniform(1, 2) - followed).clip(min=0)
    gains = np.exp((under * rng.uniform(0.3, 0.8)).clip(max=rng.uniform(0.7, 2.2)))
    return samples * np.interp(np.arange(len(samples)), hop * np.arange(len(gains)), gains)


def radio(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """A voice link: a narrow band, driven unevenly into its limits, and narrowed again."""
    low, high, order = log_uniform(rng, 150, 600), rng.uniform(2200, 5000), log_uniform(rng, 1.5, 6)

    def band(hz: np.ndarray) -> np.ndarray:
        return roll_off(low / hz, order) * roll_off(hz / high, order)

    narrow = compression(shape(eq(samples, rate, rng, 5), rate, band), rate, rng)
    driven, bias = narrow * (log_uniform(rng, 0.2, 2.5) / rms(narrow)), rng.uniform(0, 0.7)
    sent = shape((np.tanh(driven + bias) - np.tanh(bias)).astype("f4"), rate, band)
    return sent * (rms(samples) / rms(sent))


def horn(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Acoustic recording: a resonant horn, then a diaphragm that gives more one way."""
    driven = resonate(samples, rate, rng) / (2 * rms(samples))
    bent = np.where(driven > 0, np.tanh(driven), 2.5 * np.tanh(driven / 2.5))
    bent = shape(bent, rate, lambda hz: hz > 40)
    return bent * (rms(samples) / rms(bent))


def gate(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Crude noise suppression, which leaves holes in the speech and tinkling in the pauses."""
    size = int(rng.choice([256, 512, 1024]))
    spectrum = stft(np.pad(samples, size), size)
    sizes = abs(spectrum) + 1e-12
    floor = np.quantile(sizes[::3], rng.uniform(0.2, 0.5), axis=0) * log_uniform(rng, 1, 3.5)
    gains = (1 - floor / sizes).clip(min=log_uniform(rng, 0.01, 0.2))
    return istft(spectrum * gains)[size:][: len(samples)]


def glitch(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Short stretches lost or repeated, as when a buffer runs dry."""
    damaged, typical_s = samples.copy(), log_uniform(rng, 0.0005, 0.02)
    count = 1 + rng.poisson(rng.uniform(0.02, 0.1) / max(typical_s, 0.003) * len(samples) / rate)
    repeats = rng.random() < 0.5
    for start in rng.integers(len(samples), size=count):
        span = min(1 + int(rate * typical_s * rng.uniform(0.5, 1.5)), start, len(samples) - start)
        damaged[start : start + span] = samples[start - span : start] * repeats
    return damaged


def grain(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Noise that rises and falls with the signal, as on tape."""
    width_hz = log_uniform(rng, 100, 8000)
    noise = shape(rng.standard_normal(len(samples), np.float32), rate, lambda hz: hz < width_hz)
    return samples * (1 + noise * (log_uniform(rng, 0.04, 0.35) / rms(noise)))


def alias(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """A trip to a low sample rate and back by a careless resampler."""
    low_rate, times = int(rng.choice([8000, 11025, 16000, 16000])), np.arange(len(samples))
    coarse = np.arange(0, len(samples), rate / low_rate)
    if rng.random() < 0.6:
        samples = shape(samples, rate, lambda hz: hz < 0.48 * low_rate)
    return np.interp(times, coarse, np.interp(coarse, times, samples))
