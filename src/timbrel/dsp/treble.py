"""Speech above 12 kHz, which is nearly all shaped noise: its level, from the bands below."""

from functools import cache
from itertools import pairwise

import numpy as np

HEARD_HZ = (300, 4000, 7000, 9000, 11000)  # the edges of the bands that are measured
MADE_HZ = tuple(range(12000, 22001, 1000))  # and of those that are made
MIDDLE_KHZ = (np.array(MADE_HZ[1:]) - 500) / 1000
# From `clues` to the level at 12 kHz over the last band heard, and its slope, in dB a kHz.
# `python -m recipes.treble` fits them.
WEIGHTS = np.array([[0.0623, 0.0086], [0.0623, 0.0117], [0.134, 0.014], [-3.8432, -2.099]])
MOST_RISE_DB = 3


@cache
def band_means(edges: tuple[int, ...], rate: int, size: int) -> np.ndarray:
    """(bins, bands). A band above half the rate has no bins."""
    hz = np.fft.rfftfreq(size, 1 / rate)
    inside = np.transpose([(hz >= low) & (hz < high) for low, high in pairwise(edges)])
    return (inside / inside.sum(axis=0).clip(min=1)).astype(np.float32)


def clues(heard_db: np.ndarray) -> np.ndarray:
    """(frames, bands heard) -> the lower bands' levels over the last's, and a column of ones."""
    return np.column_stack([heard_db[:, :-1] - heard_db[:, -1:], np.ones(len(heard_db))])


def expected_db(heard_db: np.ndarray) -> np.ndarray:
    """(frames, bands heard) -> (frames, bands made), both of the power in a bin."""
    start, slope = (clues(heard_db) @ WEIGHTS).T[..., None]
    return heard_db[:, -1:] + (start + slope * (MIDDLE_KHZ - 12)).clip(max=MOST_RISE_DB)
