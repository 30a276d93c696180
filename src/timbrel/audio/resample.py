"""Changing the sample rate, block by block."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import soxr


class Resampler:
    """A stream of (channels, samples) blocks from one rate to another, lined up in time."""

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


@cache
def longest_delay(source_rate: int, target_rate: int) -> float:
    """The most seconds that a Resampler holds back. soxr works in bursts, so this is measured."""
    resampler, step = Resampler(source_rate, target_rate, 1), source_rate // 1000
    silence = np.zeros((1, step), np.float32)
    made = np.cumsum([resampler.push(silence).shape[1] for _ in range(2000)])
    return float(np.max(np.arange(2, 2002) * step / source_rate - made / target_rate))


def resampled(
    blocks: Iterable[np.ndarray], source_rate: int, target_rate: int, channels: int
) -> Iterator[np.ndarray]:
    resampler = Resampler(source_rate, target_rate, channels)
    yield from map(resampler.push, blocks)
    yield resampler.flush()
