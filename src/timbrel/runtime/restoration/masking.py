"""Only taking away: each band of the input is turned down towards the predicted one.

Some of the input always stays. Where the damage is heavy, that saves words.
"""

import numpy as np

from timbrel.context import Context
from timbrel.dsp.arrays import windows
from timbrel.runtime.engine.stages import Frames

NEEDS, CONTEXT = ("log_mel", "level", "source", "coherence"), Context(80, 6)
# The share that stays in a pause and around speech, and the mean band of each.
FLOORS, SPEAKING = (0.2, 0.52), (0.003, 0.015)
# Those shares are scaled by these, between these coherences of the last second.
SCALES, COHERENCES = (1, 0.22), (0.55, 0.8)
DOUBT = 0.25  # the power of a band's coherence, by which its gain is scaled


def _recent(values: np.ndarray) -> np.ndarray:
    """(frames,) -> the sum over each one's context."""
    padded = np.pad(values, (CONTEXT.left_context, CONTEXT.lookahead))
    return windows(padded, CONTEXT.left_context + CONTEXT.lookahead + 1).sum(axis=1)


def mask(frames: Frames) -> Frames:
    """`gains`, (frames, bands), from 0 to 1, for a `log_mel` at the input's level."""
    log_mel, coherence = frames["log_mel"] - frames["level"], frames["coherence"]
    change = (frames["log_mel"] - frames["source"]).clip(max=0)
    gains = np.exp(change) * coherence**DOUBT
    floors = np.interp(np.log(np.exp(log_mel).mean(axis=1)), np.log(SPEAKING), FLOORS)
    floors = windows(windows(np.pad(floors, CONTEXT.lookahead, "edge"), 9).max(axis=1), 5).mean(1)
    sizes = np.exp(frames["source"] + change)
    sound = _recent((sizes * coherence).sum(axis=1)) / _recent(sizes.sum(axis=1))
    floors = (floors * np.interp(sound, COHERENCES, SCALES))[:, None]
    return {"gains": (floors + (1 - floors) * gains).astype(np.float32)}
