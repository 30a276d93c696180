"""Reverberation, from simulated or measured impulse responses."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import fft

from timbrel.degradations.filters import eq, log_uniform, rms, roll_off, shape

type Room = Callable[[int, Generator], np.ndarray]  # (rate, rng) -> an impulse response


def _after_direct_sound(tail: np.ndarray, db: float) -> np.ndarray:
    """A unit impulse, then the tail with `db` of energy against it."""
    response = tail * np.float32(10 ** (db / 20) / (np.linalg.norm(tail) + 1e-12))
    response[0] += 1
    return response


def room_response(rate: int, rng: Generator) -> np.ndarray:
    """Direct sound, sparse early echoes, and a diffuse tail whose treble dies first."""
    decay_s = log_uniform(rng, 0.15, 1.6)
    time = np.arange(int(min(decay_s, 1.0) * rate), dtype=np.float32) / rate
    density = (0.01 + (time / rng.uniform(0.01, 0.08)) ** 2).clip(max=1)
    echoes = rng.standard_normal(len(time), np.float32) * (rng.random(len(time)) < density)
    echoes *= (time > rng.uniform(0.002, 0.02)) / np.sqrt(density)
    crossover = log_uniform(rng, 500, 5000)
    bass = shape(echoes, rate, lambda hz: roll_off(hz / crossover, 1) ** 2)
    treble_s = decay_s * rng.uniform(0.4, 1)
    tail = bass * np.exp(-6.9 * time / decay_s) + (echoes - bass) * np.exp(-6.9 * time / treble_s)
    return _after_direct_sound(eq(tail, rate, rng, 3), rng.uniform(-14, 8))


def measured_response(recording: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """A measured room's echoes, made shorter at random, and at a random distance."""
    tail = recording[np.argmax(abs(recording) > 0.5 * abs(recording).max()) :][:rate]
    time = np.arange(len(tail), dtype=np.float32) / rate
    tail = tail * (time > 0.0015) * np.exp(-6.9 * time / log_uniform(rng, 0.25, 5))
    return _after_direct_sound(tail, rng.uniform(-15, 5))


def _convolved(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    size = fft.next_fast_len(len(samples) + len(response), real=True)
    wet = fft.irfft(fft.rfft(samples, size) * fft.rfft(response, size), size)[: len(samples)]
    return wet * (rms(samples) / rms(wet))


def reverberate(
    samples: np.ndarray, rate: int, rng: Generator, room: Room = room_response
) -> np.ndarray:
    return _convolved(samples, room(rate, rng))


def echo(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """A few distinct repeats, as from far loudspeakers or walls."""
    response = np.zeros(rate // 2, np.float32)
    for _ in range(rng.integers(1, 5)):
        response[int(rate * log_uniform(rng, 0.015, 0.35))] = rng.standard_normal()
    response = eq(response, rate, rng, 6)
    return _convolved(samples, _after_direct_sound(response, rng.uniform(-22, -5)))


def small_room(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """A desk and near walls, which colour the voice more than they prolong it."""
    time = np.arange(rate // 4, dtype=np.float32) / rate
    response = rng.standard_normal(len(time), np.float32) * (time > 0.003)
    response *= np.exp(-6.9 * time / log_uniform(rng, 0.06, 0.3))
    response = _after_direct_sound(eq(response, rate, rng, 5), rng.uniform(-14, 3))
    response[rng.integers(rate // 2000, rate // 100, 3)] += rng.uniform(0, 0.5, 3)
    return _convolved(samples, response)
