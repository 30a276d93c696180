"""Live audio on standard input and output."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BufferedIOBase, BytesIO
from types import SimpleNamespace
from typing import BinaryIO

import numpy as np

from timbrel.audio.container import UNKNOWN_SIZE, open_media, read_details
from timbrel.audio.encode import add_track, create_container, packets
from timbrel.audio.formats import Format
from timbrel.audio.read import Decoder
from timbrel.audio.resample import resampled
from timbrel.audio.source import Details
from timbrel.dsp.limiter import limited

LONGEST_HEADER = 1 << 20
_PROBE_LITTLE = {"probesize": "2048", "max_probe_packets": "1", "analyzeduration": "1"}


class _Incoming:
    """Gives FFmpeg what has been read ahead, and then whatever has arrived, without waiting."""

    def __init__(self, ahead: bytes, pipe: BufferedIOBase) -> None:
        self._ahead, self._pipe = BytesIO(ahead), pipe
        self.interrupted = False

    def read(self, size: int) -> bytes:
        try:
            return b"" if self.interrupted else self._ahead.read(size) or self._pipe.read1(size)
        except KeyboardInterrupt:  # it cannot pass through FFmpeg, so it ends the stream instead
            self.interrupted = True
            return b""


def _read_header(pipe: BufferedIOBase) -> tuple[bytes, bool]:
    """The first bytes, and whether they are the whole header of a WAV stream with no length."""
    header = pipe.read(12)
    while header.startswith(b"RIFF") and len(chunk := pipe.read(8)) == 8:
        header, size = header + chunk, int.from_bytes(chunk[4:], "little")
        if chunk.startswith(b"data") or len(header) + size > LONGEST_HEADER:
            return header, chunk.startswith(b"data") and not 0 < size < UNKNOWN_SIZE
        header += pipe.read(size + size % 2)
    return header, False


@contextmanager
def read_pipe(pipe: BufferedIOBase, salvage: bool) -> Iterator[Decoder]:
    header, endless_wav = _read_header(pipe)
    kind, options, details = None, dict(_PROBE_LITTLE), None
    if endless_wav:  # FFmpeg's WAV reader would wait for 64 KiB, so the samples go in raw
        with open_media(BytesIO(header)) as (container, stream):
            if (codec := stream.codec_context.name).startswith("pcm_"):
                kind, header, details = codec[4:], b"", read_details(container, stream)
                options |= {
                    "sample_rate": str(stream.codec_context.rate),
                    "ch_layout": f"{stream.codec_context.channels}C",
                }
    incoming = _Incoming(header, pipe)
    try:
        with open_media(incoming, kind, **options) as (container, stream):
            decoder = Decoder(container, stream, salvage)
            decoder.details = details or decoder.details
            yield decoder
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
    blocks = limited(resampled(blocks, rate, sent_rate, channels), sent_rate, kind.ceiling)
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
