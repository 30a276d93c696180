"""Analysing audio that arrives in blocks."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from timbrel.dsp.melspec import FFT, MelSpec
from timbrel.dsp.stft import OVERLAP


class Framer:
    """Regroups (..., samples) blocks into spans that hold each STFT frame exactly once."""

    def __init__(self, size: int = FFT, hop: int | None = None) -> None:
        self._size, self._hop = size, hop or size // OVERLAP
        self._held: np.ndarray | None = None

    def __call__(self, block: np.ndarray) -> np.ndarray | None:
        """The span of the frames that are now complete, if there are any."""
        held = block if self._held is None else np.concatenate([self._held, block], axis=-1)
        size, hop = self._size, self._hop
        frames = max(0, (held.shape[-1] - size) // hop + 1)
        self._held = held[..., frames * hop :].copy()
        return held[..., : (frames - 1) * hop + size] if frames else None


class Unframer:
    """Joins the inverse transforms of a `Framer`'s spans, less the lead-in of its first frame."""

    def __init__(self, size: int) -> None:
        self._overlap = self._unwanted = size - size // OVERLAP
        self._tail: np.ndarray | int = 0

    def __call__(self, span: np.ndarray) -> np.ndarray:
        """(..., samples), changed in place -> those that no later span adds to."""
        span[..., : self._overlap] += self._tail
        done, self._tail = np.split(span, [-self._overlap], axis=-1)
        skipped, self._unwanted = self._unwanted, max(0, self._unwanted - done.shape[-1])
        return done[..., skipped:]


def reflected(blocks: Iterable[np.ndarray], spec: MelSpec) -> Iterator[np.ndarray]:
    """Mono blocks with the convention's padding, and more if that makes no frame."""
    held, before, size = np.zeros(0, np.float32), spec.pad, spec.fft
    for block in blocks:
        held = np.concatenate([held, block])
        if len(held) > 2 * size:
            yield np.pad(held[:-size], (before, 0), "reflect")
            held, before = held[-size:], 0
    if len(held):
        yield np.pad(held, (before, max(spec.end_pad, size - before - len(held))), "reflect")


def fade_from(overhang: np.ndarray, samples: np.ndarray) -> None:
    """In place, make (channels, samples) start as the last section's `overhang` goes on."""
    opening = samples[:, : overhang.shape[1]]
    opening += (overhang - opening) * np.linspace(1, 0, overhang.shape[1], dtype="f4")


class Section(NamedTuple):
    start: int  # in the whole recording
    padded: np.ndarray  # (channels, samples), with what there is of the margins
    own: slice  # of those samples


class Sections:
    """Regroups (channels, samples) blocks on a fixed grid. The last may be half as long again."""

    def __init__(self, channels: int, size: int, margin: int = 0) -> None:
        self._size, self._margin = size, margin
        self._held = [np.zeros((channels, 0), np.float32)]
        self._start = self._end = 0
        self.lag = size + size // 2

    def __call__(self, block: np.ndarray, last: bool = False) -> Iterator[Section]:
        self._held.append(block)
        self._end += block.shape[1]
        while (left := self._end - self._start) > (0 if last else self.lag):
            held = np.concatenate(self._held, axis=1) if len(self._held) > 1 else self._held[0]
            first, count = held.shape[1] - left, self._size if left > self.lag else left
            yield Section(
                self._start, held[:, : first + count + self._margin], slice(first, first + count)
            )
            self._held = [held[:, max(0, first + count - self._margin) :]]
            self._start += count
