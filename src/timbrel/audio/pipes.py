"""Live audio on standard input and output."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BufferedIOBase, BytesIO
from types import SimpleNamespace
from typing import BinaryIO, NamedTuple

import numpy as np

from timbrel.audio.container import open_media
from timbrel.audio.details import read_details
from timbrel.audio.encode import add_track, create_container, packets
from timbrel.audio.extent import SLACK, is_trailer
from timbrel.audio.formats import Format
from timbrel.audio.read import Reading
from timbrel.audio.resample import resampled
from timbrel.audio.riff import LARGEST, UNKNOWN_SIZE
from timbrel.audio.source import Details
from timbrel.dsp.limiter import limited

LONGEST_HEADER, LONGEST_TRAILER = 1 << 20, 1 << 14
SHORTER_PACKETS = 16  # FFmpeg waits for 0.1 s of raw samples, so it is told of a lower rate
_PROBE_LITTLE = {"probesize": "2048", "max_probe_packets": "1", "analyzeduration": "1"}


class Live(NamedTuple):
    reading: Reading
    details: Details
    pieces: Iterator[np.ndarray]


class _Incoming:
    """Gives FFmpeg what has been read ahead, and then whatever has arrived, without waiting.

    `left` counts down the bytes of samples that a WAV header states.
    """

    def __init__(self, ahead: bytes, pipe: BufferedIOBase, left: int | None = None) -> None:
        self._ahead, self._pipe, self.left = BytesIO(ahead), pipe, left
        self.interrupted = self.joined = self._ended = False

    def read(self, size: int) -> bytes:
        try:
            if self.left == 0:
                self._look_past_the_end()
            if self.interrupted or self._ended:
                return b""
            data = self._ahead.read(size) or self._pipe.read1(min(size, self.left or size))
        except KeyboardInterrupt:  # it cannot pass through FFmpeg, so it ends the stream instead
            self.interrupted = True
            return b""
        self.left = self.left and self.left - len(data)
        return data

    def _look_past_the_end(self) -> None:
        rest, self.left = self._pipe.read(LONGEST_TRAILER), None
        self.joined = re.search(rb"(?s)RIFF....WAVE", rest) is not None
        silent = len(rest) == LONGEST_TRAILER and not rest.strip(b"\0")
        self._ended = self.joined or (not silent and is_trailer(rest, LARGEST))
        self._ended |= len(rest) <= SLACK
        self._ahead = BytesIO(rest)


def _read_header(pipe: BufferedIOBase) -> tuple[bytes, int | None]:
    """The first bytes. If they are a whole WAV header, the size that it states, which may be 0."""
    header = pipe.read(12)
    while header[8:12] == b"WAVE" and len(chunk := pipe.read(8)) == 8:
        header, size = header + chunk, int.from_bytes(chunk[4:], "little")
        if chunk.startswith(b"data"):
            size = int.from_bytes(header[28:36], "little") if header[12:16] == b"ds64" else size
            return header, size if size < UNKNOWN_SIZE or header[12:16] == b"ds64" else 0
        if len(header) + size > LONGEST_HEADER:
            break
        header += pipe.read(size + size % 2)
    return header, None


@contextmanager
def read_pipe(pipe: BufferedIOBase, salvage: bool, track: int = 1) -> Iterator[Live]:
    header, size = _read_header(pipe)
    incoming, kind, options, details = _Incoming(header, pipe), None, dict(_PROBE_LITTLE), None
    rate = 0  # of raw samples
    if size is not None:  # FFmpeg's WAV reader would wait for 64 KiB, so the samples go in raw
        with open_media(BytesIO(header)) as (container, stream):
            if (codec := stream.codec_context.name).startswith("pcm_"):
                incoming, kind = _Incoming(b"", pipe, size or None), codec[4:]
                details = read_details(container, stream)
                rate = stream.codec_context.rate
                options |= {
                    "sample_rate": str(-(-rate // SHORTER_PACKETS)),
                    "ch_layout": f"{stream.codec_context.channels}C",
                }

    def pieces() -> Iterator[np.ndarray]:
        yield from reading.decoded(container, stream)
        if incoming.left:
            reading.report("cut short: the stream ends at {}, before its header said it would")
        if incoming.joined:
            reading.report("a second WAV stream begins at {}, and was not read")

    try:
        with open_media(incoming, track, kind, **options) as (container, stream):
            if rate:
                stream.codec_context.sample_rate = rate
            reading = Reading(stream, salvage)
            yield Live(reading, details or read_details(container, stream), pieces())
    finally:
        if incoming.interrupted:
            raise KeyboardInterrupt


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
    blocks = limited(resampled(blocks, rate, sent_rate, channels), sent_rate, kind.ceiling() or 1)
    details = replace(details, chapters=())
    # FFmpeg writes to memory, where nothing fails. Without `seek`, its header states no length.
    made = BytesIO()

    def pass_on() -> None:
        pipe.write(made.getvalue())
        pipe.flush()
        made.seek(0)
        made.truncate()

    sink = SimpleNamespace(write=made.write)
    with create_container(sink, kind, sent_rate, details, live=True) as container:
        for packet in packets(add_track(container, kind, sent_rate, channels, details), blocks):
            container.mux(packet)
            pass_on()
    pass_on()
