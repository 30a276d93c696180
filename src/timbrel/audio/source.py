"""What every job reads from: audio that comes in blocks, with what is known about it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from timbrel.files import Access

Depth = Literal["16", "24", "32", "float"]


class Cover(NamedTuple):
    codec: str  # FFmpeg's name
    width: int
    height: int
    content: bytes
    tags: Mapping[str, str]


@dataclass(frozen=True)
class Details:
    """What a recording carries beside its samples, and hands on to what is made from it."""

    depth: Depth = "16"
    tags: Mapping[str, str] = field(default_factory=dict)
    chapters: tuple[Any, ...] = ()  # as PyAV gives and takes them
    layout: str | None = None  # FFmpeg's name for the speakers' places
    start_sample: tuple[int, int] | None = None  # Broadcast WAV's time stamp, with its rate
    covers: tuple[Cover, ...] = ()
    chunks: tuple[tuple[bytes, bytes], ...] = ()  # WAV's own, such as iXML
    access: Access = field(default_factory=Access)

    def noting(self, line: str) -> "Details":
        """These details, with one more line in the comment."""
        comment = "\n".join(filter(None, [self.tags.get("comment"), line]))
        return replace(self, tags={**self.tags, "comment": comment})

    def with_history(self, line: str, rate: int, channels: int) -> "Details":
        """A Broadcast WAV's, with one more line of coding history, as EBU R 98 has it."""
        if not self.start_sample:
            return self
        mode = {1: "mono", 2: "stereo"}.get(channels, "multitrack")
        bits = self.depth.replace("float", "32")
        earlier = self.tags.get("coding_history", "").splitlines()
        lines = [*earlier, f"A=PCM,F={rate},W={bits},M={mode},T={line}", ""]
        return replace(self, tags={**self.tags, "coding_history": "\r\n".join(lines)})

    def from_second(self, start_s: float) -> "Details":
        """Those of an excerpt."""
        stamp = self.start_sample
        moved = stamp and (stamp[0] + round(start_s * stamp[1]), stamp[1])
        return replace(self, chapters=(), start_sample=moved)


class Source(Protocol):
    """A file, or samples in memory. It can be read any number of times."""

    @property
    def rate(self) -> int: ...

    @property
    def channels(self) -> int: ...

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield float32 blocks of shape (channels, samples)."""


def with_end(source: Source) -> Iterator[tuple[np.ndarray, bool]]:
    """Each block, and whether it is the last. That one is empty."""
    yield from ((block, False) for block in source.blocks())
    yield np.zeros((source.channels, 0), np.float32), True
