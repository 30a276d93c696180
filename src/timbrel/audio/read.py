"""Block-wise reading of any audio or video file, which never loses audio unnoticed."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from timbrel.audio.container import open_part, open_parts
from timbrel.audio.decode import Decoding
from timbrel.audio.details import read_details
from timbrel.audio.extent import Part
from timbrel.audio.limits import check_layout
from timbrel.errors import TimbrelError
from timbrel.files import access_of

BLOCK = 1 << 17


class Reading:
    """One pass, at the rate and with the channels of `stream`.

    Damage is an error, or with `salvage` becomes silence.
    """

    def __init__(self, stream: AudioStream, salvage: bool) -> None:
        codec, self._salvage = stream.codec_context, salvage
        self.rate, self.channels = check_layout(codec.rate, codec.channels), codec.channels
        self._layout = av.AudioLayout(codec.layout.name)
        self._losses: list[str] = []
        self._count = 0  # samples so far
        self.start_s: float | None = None  # the first sample's time, on the file's clock
        self.converted = False  # whether the rate or the channels changed midway

    @property
    def loss(self) -> str:
        more = len(self._losses) - 3
        return "; ".join(self._losses[:3]) + (f"; and {more} more" if more > 0 else "")

    def report(self, loss: str) -> None:
        """Any `{}` stands for the time."""
        loss = loss.format(f"{self._count / self.rate:.2f} s")
        if not self._salvage:
            raise TimbrelError(f"{loss}; --salvage processes what can be read")
        self._losses.append(loss)

    def decoded(
        self, container: InputContainer, stream: AudioStream, part: Part | None = None
    ) -> Iterator[np.ndarray]:
        decoding = Decoding(container, stream, part, (self.rate, self._layout), self.report)
        for piece in decoding.samples():
            self.start_s = decoding.start_s if self.start_s is None else self.start_s
            yield piece
        self.converted |= decoding.converted

    def blocks(self, pieces: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
        """Yield float32 (channels, samples) blocks of at least `size` samples, but for the last."""
        held: list[np.ndarray] = []
        released = 0
        for piece in pieces:
            if self._count - released >= size and piece.size:
                yield self._finite(held)
                held, released = [], self._count
            held.append(piece)
            self._count += piece.shape[1]
        if not self._count:
            raise TimbrelError("the file holds no audio")
        yield self._finite(held)

    def _finite(self, pieces: list[np.ndarray]) -> np.ndarray:
        block = np.concatenate(pieces, axis=1)
        if bad := np.count_nonzero(~np.isfinite(block)):
            self.report(f"{bad} non-finite samples (NaN or infinity) before {{}}")
            block[~np.isfinite(block)] = 0
        return block


class AudioFile:
    """One audio track of a file, counted from 1. `reading` is the latest pass over it."""

    def __init__(self, path: Path, salvage: bool = False, track: int = 1) -> None:
        self.path, self._salvage, self.track = path, salvage, track
        with open_parts(path) as parts, open_part(parts[0], track) as (container, stream):
            self.reading = Reading(stream, salvage)
            self.is_pcm = stream.codec_context.name.startswith("pcm_")
            whole = sum(part.size for part in parts) / parts[0].size
            self.seconds = whole * (container.duration or 0) / av.time_base  # an estimate
            details = read_details(container, stream, parts[0])
        self.details = replace(details, access=access_of(path))
        self.rate, self.channels = self.reading.rate, self.reading.channels

    @property
    def loss(self) -> str:
        """What the latest pass could not salvage."""
        return self.reading.loss

    def blocks(self) -> Iterator[np.ndarray]:
        with open_parts(self.path) as parts, open_part(parts[0], self.track) as first:
            reading = self.reading = Reading(first[1], self._salvage)

            def pieces() -> Iterator[np.ndarray]:
                yield from reading.decoded(*first, parts[0])
                for part in parts[1:]:
                    with ExitStack() as opened:
                        try:
                            media = opened.enter_context(open_part(part, self.track))
                        except TimbrelError:
                            reading.report("cut short or corrupt at {}")
                        else:
                            yield from reading.decoded(*media, part)

            yield from reading.blocks(pieces(), BLOCK * max(1, self.rate // 24000) // self.channels)
