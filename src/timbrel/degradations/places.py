"""The sounds of streets, cafés and homes, made from nothing and at no particular level."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from timbrel.degradations import rooms
from timbrel.degradations.filters import eq, log_uniform, rms
from timbrel.degradations.noises import Noise, hiss, knocks, wander
from timbrel.dsp.melspec import interpolation
from timbrel.dsp.stft import istft

SIZE = 256


def texture(length: int, rate: int, rng: Generator) -> np.ndarray:
    """Noise whose spectrum keeps moving: traffic, water, rustling."""
    frames, warped = 4 * length // SIZE + 8, np.log(np.arange(SIZE // 2 + 1) + 3)
    log_gains = rng.uniform(-1.5, 0) * warped[None]
    for turns in (0, log_uniform(rng, 0.5, 4), log_uniform(rng, 4, 60)):
        knots = int(turns * length / rate) + 2, int(log_uniform(rng, 2, 30))
        over_time = interpolation(np.linspace(0, frames, knots[0]), np.arange(frames))
        over_bins = interpolation(np.linspace(warped[0], warped[-1], knots[1]), warped)
        log_gains = log_gains + over_time.T @ (rng.normal(0, rng.random(), knots) @ over_bins)
    white = rng.standard_normal((frames, len(warped), 2), np.float32).view(np.complex64)[..., 0]
    return istft(white * np.exp(log_gains, dtype=np.float32))[SIZE:][:length]


def _periodic(hz: np.ndarray, rate: int, rng: Generator, most: int) -> np.ndarray:
    """Up to `most` harmonics of random strength over a moving fundamental."""
    orders = np.arange(1, 1 + np.clip(int(0.5 * rate / hz.max()), 1, most))
    harmonics = rng.standard_normal((len(orders), 2)) @ [1, 1j] * orders ** rng.uniform(-2, -0.3)
    cycle = np.fft.irfft(np.r_[0, harmonics], 8192).astype("f4")
    return cycle[(np.cumsum(hz * (len(cycle) / rate))).astype(int) % len(cycle)] / rms(cycle)


def engine(length: int, rate: int, rng: Generator) -> np.ndarray:
    """A motor or a fan: a drone that drifts, in its own roar."""
    drift = log_uniform(rng, 0.002, 0.15) * wander(length, rate, rng, rng.uniform(0.3, 2))
    drone = _periodic(log_uniform(rng, 15, 250) * np.exp(drift), rate, rng, 80)
    roar = texture(length, rate, rng)
    return drone + roar * (log_uniform(rng, 0.3, 3) / rms(roar))


def calls(length: int, rate: int, rng: Generator) -> np.ndarray:
    """Short gliding tones: birds, horns, brakes, beeps."""
    sound, middle = np.zeros(length, np.float32), log_uniform(rng, 400, 0.25 * rate)
    typical_s, glide = log_uniform(rng, 0.04, 0.8), rng.choice([0.003, 0.05, 0.2])
    count = 1 + rng.poisson(rng.uniform(0.05, 0.6) / typical_s * length / rate)
    for start in rng.integers(length, size=count):
        span = int(rate * typical_s * rng.uniform(0.5, 1.5))
        hz = middle * np.exp(glide * wander(span, rate, rng, 3 / typical_s))
        call = _periodic(hz, rate, rng, int(rng.integers(1, 9))) * np.hanning(span) ** rng.random()
        sound[start : start + span] += rng.lognormal(0, 0.6) * call[: length - start]
    return sound


def clatter(length: int, rate: int, rng: Generator) -> np.ndarray:
    """Things that ring when struck: cups, cutlery, keys."""
    sound = np.zeros(length, np.float32)
    for _ in range(rng.integers(1, 4)):
        time = np.linspace(0, 7, int(rate * log_uniform(rng, 0.03, 0.6)), dtype=np.float32)
        hz = log_uniform(rng, 300, 2500) * np.exp(rng.uniform(0, 1.5, (rng.integers(2, 8), 1)))
        modes = np.sin(np.arange(len(time), dtype="f4") * (2 * np.pi / rate * hz).astype("f4"))
        ring = (modes * np.exp(-time * rng.uniform(1, 4, hz.shape).astype("f4"))).sum(axis=0)
        ring += rng.standard_normal(len(time), np.float32) * np.exp(-30 * time)
        count = 1 + rng.poisson(log_uniform(rng, 0.2, 4) * length / rate)
        for start in rng.integers(length, size=count):
            sound[start : start + len(time)] += rng.lognormal() * ring[: length - start]
    return sound


def place(others: Sequence[Noise], length: int, rate: int, rng: Generator) -> np.ndarray:
    """A steady sound and a few passing ones, either of which may be among `others`."""
    beds, events = [hiss, texture, engine, *others], [calls, clatter, knocks, texture, *others]
    sound = beds[rng.integers(len(beds))](length, rate, rng)
    sound = sound / rms(sound)
    for number in rng.integers(len(events), size=rng.integers(1, 3)):
        event = events[number](length, rate, rng)
        sound += event * (log_uniform(rng, 0.15, 2) / rms(event))
    if rng.random() < 0.5:
        return rooms.reverberate(sound.astype("f4"), rate, rng)
    return eq(sound.astype("f4"), rate, rng, 4)
