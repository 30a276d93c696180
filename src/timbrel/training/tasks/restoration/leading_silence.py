"""The leading silence of a recording.

A restorer follows the level of its input so far. Before any speech it therefore gets room
tone and breath at full level, and it must learn not to judge the speech that follows by them.
"""

import numpy as np
from numpy.random import Generator

from timbrel.degradations import filters, noises
from timbrel.degradations.chain import at_level

FADE = 512  # samples over which the speech comes in


def _breath(length: int, rate: int, rng: Generator) -> np.ndarray:
    centre, width = filters.log_uniform(rng, 700, 2500), rng.uniform(0.5, 1.2)
    air = rng.standard_normal(length, np.float32)
    air = filters.shape(air, rate, lambda hz: 1 / (1 + (np.log(hz / centre) / width) ** 4))
    return filters.eq(air, rate, rng, 6) * np.hanning(length)


def with_leading_silence(
    speech: np.ndarray, onset: int, level: float, rate: int, rng: Generator
) -> np.ndarray:
    """The speech, whose RMS is `level`, from the sample `onset` on, with a pause before it."""
    faint = np.zeros(len(speech), np.float32)
    if rng.random() < 0.85:
        faint += at_level(noises.hiss(len(speech), rate, rng), level, rng.uniform(-65, -45))
    if rng.random() < 0.3:
        rumble = rng.standard_normal(len(speech), np.float32)
        faint += at_level(
            filters.shape(rumble, rate, lambda hz: hz < 70), level, rng.uniform(-45, -22)
        )
    if rng.random() < 0.7:
        length = min(int(rate * rng.uniform(0.15, 0.6)), onset)
        start = max(0, onset - length - int(rate * rng.uniform(0, 0.3)))
        faint[start : start + length] += at_level(
            _breath(length, rate, rng), level, rng.uniform(-48, -22)
        )
    return speech * ((np.arange(len(speech), dtype="f4") - onset) / FADE).clip(0, 1) + faint
