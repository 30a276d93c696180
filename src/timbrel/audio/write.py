"""Writing audio to a file: whole or not at all, and never clipped."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.container import OutputContainer

from timbrel.audio.chapters import append_cues
from timbrel.audio.container import open_path
from timbrel.audio.encode import add_track, create_container, packets
from timbrel.audio.formats import format_named
from timbrel.audio.resample import resampled
from timbrel.audio.source import Details
from timbrel.errors import TimbrelError
from timbrel.files import spool_beside, staged

TOO_QUIET_FOR_16_BITS = 0.03
METER_ERROR = 1.02  # by which a true peak may exceed one found at four times the rate


def write_audio(
    path: Path,
    blocks: Iterable[np.ndarray],
    rate: int,
    channels: int,
    details: Details,
    picture_from: Path | None = None,
    true_peak: bool = False,
) -> float:
    """Write (channels, samples) blocks in the format that the suffix says.

    The samples are held until their peak is known. If the format cannot hold that peak, the whole
    recording is turned down by one gain, which is returned. With `true_peak`, or once the samples
    do not fit, the peaks between the samples count too.
    """
    kind = format_named(path.suffix, channels)
    stored_rate = kind.nearest_rate(rate)
    with spool_beside(path) as spool, staged(path) as draft, ExitStack() as opened:
        peak = 0.0
        for block in resampled(blocks, rate, stored_rate, channels):
            peak = max(peak, float(abs(block).max(initial=0)))
            spool.write(block.T.astype(np.float32).tobytes())
        if details.depth == "16" and 0 < peak < TOO_QUIET_FOR_16_BITS:
            details = replace(details, depth="24")
        unbounded = kind.encoding(details.depth)[1] == "flt"
        if not unbounded and peak > kind.ceiling / (2 if true_peak else 1):
            oversampled = resampled(_replayed(spool, channels, 1), 1, 4, channels)
            between = max(float(abs(block).max(initial=0)) for block in oversampled)
            peak = max(peak, between) * METER_ERROR
        gain = 1.0 if unbounded else kind.ceiling / max(peak, kind.ceiling)
        try:
            # FFmpeg writes the file itself: through a Python file, PyAV prints each failed write.
            with create_container(f"file:{draft}", kind, stored_rate, details) as container:
                picture: Iterable[av.Packet] = ()
                start_s = 0.0
                if kind.video and picture_from:
                    picture, start_s = _copy_picture(picture_from, container, opened)
                track = add_track(container, kind, stored_rate, channels, details)
                sound = packets(track, _replayed(spool, channels, gain), start_s)
                for packet in heapq.merge(picture, sound, key=_seconds):
                    container.mux(packet)
        except av.FFmpegError as error:
            raise TimbrelError(f"cannot write {path.name}: {error.strerror}") from None
        if details.chapters and kind.container == "wav":
            with draft.open("r+b") as file:
                append_cues(file, details.chapters, stored_rate)
    return gain


def _replayed(spool: IO[bytes], channels: int, gain: float) -> Iterator[np.ndarray]:
    spool.seek(0)
    while data := spool.read(4 * channels << 16):
        yield np.frombuffer(data, np.float32).reshape(-1, channels).T * gain


def _copy_picture(
    source: Path, container: OutputContainer, opened: ExitStack
) -> tuple[Iterator[av.Packet], float]:
    """The source's video packets, bound for `container`, and the time when its sound starts."""
    media, sound = opened.enter_context(open_path(source))
    try:
        copies = {
            stream.index: container.add_stream_from_template(stream, opaque=True)
            for stream in media.streams.video
            if not stream.disposition & av.stream.Disposition.attached_pic
        }
    except ValueError:
        raise TimbrelError("this format cannot hold the input's picture; use .mkv") from None

    def rebound() -> Iterator[av.Packet]:
        for packet in media.demux():
            if packet.size and packet.stream and packet.stream.index in copies:
                packet.stream = copies[packet.stream.index]
                yield packet

    start_s = float((sound.start_time or 0) * (sound.time_base or 0))
    return rebound(), start_s if copies else 0.0


def _seconds(packet: av.Packet) -> float:
    return float((packet.dts or 0) * (packet.time_base or 0))
