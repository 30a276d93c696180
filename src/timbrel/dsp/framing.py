"""Analysing audio that arrives in blocks."""

from collections.abc import Iterable, Iterator

import numpy as np

from timbrel.dsp.melspec import FFT
from timbrel.dsp.stft import OVERLAP


class Framer:
    """Regroups (..., samples) blocks into spans that hold each STFT frame exactly once."""

    def __init__(self, size: int = FFT) -> None:
        self._size = size
        self._held: np.ndarray | None = None

    def __call__(self, block: np.ndarray) -> np.ndarray | None:
        """The span of the frames that are now complete, if there are any."""
        held = block if self._held is None else np.concatenate([self._held, block], axis=-1)
        size, hop = self._size, self._size // OVERLAP
        frames = max(0, (held.shape[-1] - size) // hop + 1)
        self._held = held[..., frames * hop :].copy()
        return held[..., : (frames - 1) * hop + size] if frames else None


def reflected(blocks: Iterable[np.ndarray], pad: int) -> Iterator[np.ndarray]:
    """Mono blocks with `pad` samples mirrored at each end, and more if that makes no frame."""
    held, before = np.zeros(0, np.float32), pad
    for block in blocks:
        held = np.concatenate([held, block])
        if len(held) > 2 * FFT:
            yield np.pad(held[:-FFT], (before, 0), "reflect")
            held, before = held[-FFT:], 0
    if len(held):
        yield np.pad(held, (before, max(pad, FFT - before - len(held))), "reflect")
