"""Synthetic noises, at no particular level."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from timbrel.degradations.filters import eq, log_uniform, rms, shape

type Noise = Callable[[int, int, Generator], np.ndarray]  # (length, rate, rng) -> samples


def wander(length: int, rate: int, rng: Generator, per_second: float) -> np.ndarray:
    """A random curve of about unit spread that turns `per_second` times a second."""
    knots = rng.standard_normal(int(length / rate * per_second) + 2)
    return np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots)


def hiss(length: int, rate: int, rng: Generator) -> np.ndarray:
    """Anything from rumble to tape hiss, steady or swelling."""
    slope, corner = rng.uniform(-1.3, 0.2), log_uniform(rng, 20, 500)
    noise = shape(rng.standard_normal(length, np.float32), rate, lambda hz: (hz + corner) ** slope)
    if rng.random() < 0.5:
        noise = eq(noise, rate, rng, 6)
    if rng.random() < 0.3:
        noise *= np.exp(rng.uniform(0, 0.7) * wander(length, rate, rng, log_uniform(rng, 0.5, 12)))
    return noise


def wind(length: int, rate: int, rng: Generator) -> np.ndarray:
    """Gusts on the microphone."""
    corner, slope = log_uniform(rng, 60, 400), rng.uniform(-2.5, -1.2)
    white = rng.standard_normal(length, np.float32)
    rumble = shape(white, rate, lambda hz: (1 + hz / corner) ** slope * (hz > 20))
    gusts = wander(length, rate, rng, rng.uniform(1, 4)) + 0.5 * wander(length, rate, rng, 25)
    return rumble * np.exp(rng.uniform(0.4, 1.1) * gusts)


def hum(length: int, rate: int, rng: Generator) -> np.ndarray:
    """Mains hum or buzz with its harmonics."""
    period = round(rate / (rng.choice([50, 60, 100, 120]) * rng.uniform(0.97, 1.03)))
    orders = np.arange(1, period // 2)
    harmonics = rng.standard_normal((len(orders), 2)) @ [1, 1j] * orders ** rng.uniform(-2.5, -0.5)
    harmonics[int(log_uniform(rng, 3, len(orders))) :] = 0
    return np.resize(np.fft.irfft(np.r_[0, harmonics], period).astype("f4"), length)


def whistle(length: int, rate: int, rng: Generator) -> np.ndarray:
    """A few lone tones, as from radio interference, brakes or machines."""
    tones = np.zeros(length, np.float32)
    for _ in range(rng.integers(1, 4)):
        drift = rng.choice([0, 0.02]) * wander(length, rate, rng, 2)
        cycles = np.cumsum(log_uniform(rng, 300, 0.4 * rate) * (1 + drift) / rate)
        swell = np.exp(rng.uniform(0, 1) * wander(length, rate, rng, 2))
        tones += np.sin(2 * np.pi * (cycles % 1).astype("f4")) * swell
    return tones


def crackle(length: int, rate: int, rng: Generator) -> np.ndarray:
    """The clicks and pops of a disc."""
    clicks = np.zeros(length, np.float32)
    count = 1 + rng.poisson(log_uniform(rng, 1, 150) * length / rate)
    clicks[rng.integers(length, size=count)] = rng.standard_t(3, count)
    ring = int(log_uniform(rng, 1, 60))
    click = rng.standard_normal(ring) * np.exp(-4 * np.arange(ring) / ring)
    return np.convolve(clicks, click.astype("f4"))[:length]


def knocks(length: int, rate: int, rng: Generator) -> np.ndarray:
    """Bumps, mouse clicks and puffs of breath on the microphone."""
    sound = np.zeros(length, np.float32)
    for start in rng.integers(length, size=1 + rng.poisson(length / rate)):
        time = np.linspace(0, 6, int(rate * log_uniform(rng, 0.01, 0.4)), dtype=np.float32)
        burst = hiss(len(time), rate, rng) * np.exp(-time) * time ** rng.choice([0, 0, 1])
        sound[start : start + len(time)] += (burst * rng.lognormal() / rms(burst))[: length - start]
    return sound
