"""Sources that are made from other blocks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from timbrel.audio.resample import resampled
from timbrel.audio.source import Source

BLOCK = 1 << 16


@dataclass
class Derived:
    """A `Source` that calls `blocks` for each pass."""

    rate: int
    channels: int
    make: Callable[[], Iterable[np.ndarray]]

    def blocks(self) -> Iterator[np.ndarray]:
        return iter(self.make())


def spooled(file: IO[bytes], blocks: Iterable[np.ndarray], rate: int, channels: int) -> Derived:
    """Keeps (channels, samples) blocks in `file`, so that they can be gone over again."""
    for block in blocks:
        file.write(block.T.astype(np.float32).tobytes())
    size, step = file.tell(), 4 * channels * BLOCK

    def replayed() -> Iterator[np.ndarray]:
        for start in range(0, size, step):
            file.seek(start)
            yield np.frombuffer(file.read(step), np.float32).reshape(-1, channels).T

    return Derived(rate, channels, replayed)


def at_rate(source: Source, rate: int) -> Derived:
    return Derived(
        rate,
        source.channels,
        lambda: resampled(source.blocks(), source.rate, rate, source.channels),
    )


def placed(blocks: Iterable[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """Each block, after the number of its first sample."""
    first = 0
    for block in blocks:
        yield first, block
        first += block.shape[1]


def between(blocks: Iterable[np.ndarray], start: float, stop: float) -> Iterator[np.ndarray]:
    """The samples from `start` up to `stop`. No more blocks are asked for than that takes."""
    for first, block in placed(blocks):
        if first + block.shape[1] > start:
            yield block[:, max(0, round(start) - first) : round(min(stop - first, block.shape[1]))]
        if first + block.shape[1] >= stop:
            return


def beside(
    blocks: Iterable[np.ndarray], other: Source
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """As `placed`, with the same samples of `other`, or zeros after its end."""
    more, held = other.blocks(), np.zeros((other.channels, 0), np.float32)
    for first, block in placed(blocks):
        while held.shape[1] < block.shape[1]:
            held = np.concatenate([held, next(more, np.zeros_like(block))], axis=1)
        same, held = np.split(held, [block.shape[1]], axis=1)
        yield first, block, same
