"""Following the level of speech, so that a network gets every recording equally loud."""

import numpy as np

from timbrel.dsp.logmel import NATIVE
from timbrel.dsp.melspec import filter_bank

NOMINAL = 0.6  # the log level at which the restorer sees speech: about -20 dBFS
MEMORY = 1500  # frames, 16 s
EMPHASIS = 1.5  # frames count by this power of their level, so pauses and short bangs count little

_WIDTHS = filter_bank(NATIVE).sum(axis=0) * (NATIVE.edges_hz()[1:-1] > 70)  # rumble is left out


def frame_levels(log_mel: np.ndarray) -> np.ndarray:
    """(frames, bands) -> (frames,): the log of the RMS magnitude; rough unless bands are native."""
    widths = _WIDTHS[: log_mel.shape[1]]
    return 0.5 * np.log((np.exp(2 * log_mel.astype(np.float64)) * widths).sum(axis=1) / 512)


def typical_of(levels: np.ndarray) -> float:
    return float(np.average(levels, weights=np.exp(EMPHASIS * levels.astype(np.float64))))


class FadingSums:
    """Running sums of a stream of (frames, n) terms, each of which fades over `memory` frames."""

    def __init__(self, start: np.ndarray, memory: int) -> None:
        self._sums, self._memory = start, memory

    def __call__(self, terms: np.ndarray) -> np.ndarray:
        growth = np.exp(np.arange(1, len(terms) + 1) / self._memory)[:, None]
        sums = (self._sums + (terms * growth).cumsum(axis=0)) / growth
        self._sums = sums[-1]
        return sums


class LevelFollower:
    """A running `typical_of`. It may start as if it had seen `frames` at `level` already."""

    def __init__(self, level: float = 0, frames: float = 0) -> None:
        self._sums = FadingSums(frames * np.exp(EMPHASIS * level) * np.array([level, 1]), MEMORY)

    def __call__(self, levels: np.ndarray) -> np.ndarray:
        """(frames,) -> (frames, 1): how far the level so far lies above the nominal one."""
        terms = np.exp(EMPHASIS * levels)[:, None] * np.stack([levels, np.ones_like(levels)], 1)
        sums = self._sums(terms)
        return (sums[:, :1] / sums[:, 1:] - NOMINAL).astype(np.float32)
