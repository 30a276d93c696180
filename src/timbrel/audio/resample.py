"""Changing the sample rate, block by block."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr


class Resampler:
    """A stream of (channels, samples) blocks from one rate to another, with no delay."""

    def __init__(self, source_rate: int, target_rate: int, channels: int) -> None:
        self._channels = channels
        self._stream = (
            soxr.ResampleStream(source_rate, target_rate, channels)
            if source_rate != target_rate
            else None
        )

    def push(self, block: np.ndarray, last: bool = False) -> np.ndarray:
        if self._stream is None:
            return block
        return self._stream.resample_chunk(np.ascontiguousarray(block.T, np.float32), last).T

    def flush(self) -> np.ndarray:
        return self.push(np.zeros((self._channels, 0), np.float32), last=True)


def resampled(
    blocks: Iterable[np.ndarray], source_rate: int, target_rate: int, channels: int
) -> Iterator[np.ndarray]:
    resampler = Resampler(source_rate, target_rate, channels)
    yield from map(resampler.push, blocks)
    yield resampler.flush()
