"""Analysing audio that arrives in blocks."""

from collections.abc import Iterable, Iterator

import numpy as np

from timbrel.dsp.melspec import FFT, HOP


class Framer:
    """Regroups (..., samples) blocks into spans that hold each STFT frame exactly once."""

    def __init__(self) -> None:
        self._held: np.ndarray | None = None

    def __call__(self, block: np.ndarray) -> np.ndarray | None:
        """The span of the frames that are now complete, if there are any."""
        held = block if self._held is None else np.concatenate([self._held, block], axis=-1)
        frames = max(0, (held.shape[-1] - FFT) // HOP + 1)
        self._held = held[..., frames * HOP :].copy()
        return held[..., : (frames - 1) * HOP + FFT] if frames else None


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
