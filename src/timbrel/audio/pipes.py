"""Live audio on standard input and output."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from timbrel.audio.container import open_media
from timbrel.audio.encode import add_track, create_container, packets
from timbrel.audio.formats import Format
from timbrel.audio.read import Decoder
from timbrel.audio.resample import resampled
from timbrel.audio.source import Details
from timbrel.dsp.limiter import limited


@contextmanager
def read_pipe(pipe: BinaryIO, salvage: bool) -> Iterator[Decoder]:
    with open_media(pipe) as (container, stream):
        yield Decoder(container, stream, salvage)


class _Unseekable:
    """Passes each write straight on. Without `seek`, FFmpeg writes a header with no length."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe = pipe

    def write(self, data: bytes) -> int:
        self._pipe.write(data)
        self._pipe.flush()
        return len(data)


def write_pipe(
    pipe: BinaryIO,
    blocks: Iterable[np.ndarray],
    kind: Format,
    rate: int,
    channels: int,
    details: Details,
) -> None:
    """Send (channels, samples) blocks on as they come, through a limiter."""
    sent_rate = kind.nearest_rate(rate)
    blocks = limited(resampled(blocks, rate, sent_rate, channels), sent_rate, kind.ceiling)
    details = replace(details, chapters=())
    with create_container(_Unseekable(pipe), kind, sent_rate, details, live=True) as container:
        for packet in packets(add_track(container, kind, sent_rate, channels, details), blocks):
            container.mux(packet)
