"""How loud the speech in a recording is."""

from collections.abc import Iterable

import numpy as np

NOMINAL = 0.1  # the level at which the restorer's network hears speech


def speech_level(blocks: Iterable[np.ndarray], rate: int) -> float:
    """The typical RMS of the louder 40 ms frames of (channels, samples) blocks; 0 for silence.

    It is the geometric mean of frame RMS weighted by RMS, which neither long pauses nor a short
    bang move far.
    """
    size = rate // 25
    weighted = weight = 0.0
    held: np.ndarray | None = None
    for block in blocks:
        held = block if held is None else np.concatenate([held, block], axis=1)
        whole = held.shape[1] // size * size
        frames, held = held[:, :whole].reshape(len(held), -1, size), held[:, whole:]
        rms = frames.std(axis=2, dtype=np.float64).max(axis=0)
        weighted += float(rms @ np.log(rms + 1e-30))
        weight += float(rms.sum())
    if weight == 0:
        return float(held.std(axis=1).max()) if held is not None and held.size else 0.0
    return float(np.exp(weighted / weight))
