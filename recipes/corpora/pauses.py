"""Telling speech from its pauses, by level."""

import numpy as np

from timbrel.training.data.corpus import RATE

FRAME = RATE // 50


def levels_db(samples: np.ndarray) -> np.ndarray:
    """(samples,) -> (frames,)."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    return 20 * np.log10(frames.std(axis=1) + 1e-9)


def trimmed(samples: np.ndarray) -> np.ndarray:
    """With no more than 0.3 s before and after the speech."""
    levels = np.convolve(np.pad(levels_db(samples), 2, "edge"), np.ones(5) / 5, "valid")
    active = np.flatnonzero(levels > np.quantile(levels, 0.95) - 20)
    return samples[max(0, active[0] - 15) * FRAME : (active[-1] + 15) * FRAME]
