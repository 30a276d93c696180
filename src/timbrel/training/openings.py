"""The pause with which a recording opens.

A restorer follows the level of what it has heard so far. Before any speech it therefore hears room
tone and breath at full level, and it must learn not to judge the speech that follows by them.
"""

import numpy as np
from numpy.random import Generator

from timbrel.degradations import filters, noises

FADE = 512  # samples over which the speech comes in


def _at(sound: np.ndarray, db: float) -> np.ndarray:
    return sound * (10 ** (db / 20) / filters.rms(sound))


def _breath(length: int, rate: int, rng: Generator) -> np.ndarray:
    centre, width = filters.log_uniform(rng, 700, 2500), rng.uniform(0.5, 1.2)
    air = rng.standard_normal(length, np.float32)
    air = filters.shape(air, rate, lambda hz: 1 / (1 + (np.log(hz / centre) / width) ** 4))
    return filters.colour(air, rate, rng, 6) * np.hanning(length)


def opened(speech: np.ndarray, onset: int, level: float, rate: int, rng: Generator) -> np.ndarray:
    """The speech, whose RMS is `level`, from the sample `onset` on, with a pause before it."""
    faint = np.zeros(len(speech), np.float32)
    if rng.random() < 0.85:
        faint += _at(noises.hiss(len(speech), rate, rng), rng.uniform(-65, -45))
    if rng.random() < 0.3:
        rumble = rng.standard_normal(len(speech), np.float32)
        faint += _at(filters.shape(rumble, rate, lambda hz: hz < 70), rng.uniform(-45, -22))
    if rng.random() < 0.7:
        length = min(int(rate * rng.uniform(0.15, 0.6)), onset)
        start = max(0, onset - length - int(rate * rng.uniform(0, 0.3)))
        faint[start : start + length] += _at(_breath(length, rate, rng), rng.uniform(-48, -22))
    return speech * ((np.arange(len(speech), dtype="f4") - onset) / FADE).clip(0, 1) + level * faint
