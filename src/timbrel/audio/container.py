"""Opening a media file with FFmpeg."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition, Stream

from timbrel.audio.extent import Part, parts
from timbrel.errors import TimbrelError
from timbrel.files import open_regular


@contextmanager
def open_media(
    file: Any, track: int = 1, kind: str | None = None, **options: str
) -> Iterator[tuple[InputContainer, AudioStream]]:
    """The container and one of its audio tracks, counted from 1."""
    try:
        # With no protocol allowed, a playlist cannot send FFmpeg to another file or host.
        options["protocol_whitelist"] = "none"
        container = av.open(file, "r", kind, options=options)
    except (av.FFmpegError, OSError):
        raise TimbrelError("not an audio file, or too damaged to open") from None
    with container:
        if not (count := len(container.streams.audio)):
            raise TimbrelError("the file has no audio track")
        if not 1 <= track <= count:
            raise TimbrelError(f"no audio track {track}; the file has {count}")
        stream = container.streams.audio[track - 1]
        codec = stream.codec_context
        if codec is None or not codec.rate or codec.format is None:
            raise TimbrelError("not an audio file, or in a codec that cannot be decoded")
        yield container, stream


@contextmanager
def open_parts(path: Path) -> Iterator[list[Part]]:
    with open_regular(path) as file:
        if not file.read(1):
            raise TimbrelError("the file is empty")
        yield parts(file)


@contextmanager
def open_part(part: Part, track: int = 1) -> Iterator[tuple[InputContainer, AudioStream]]:
    # FFmpeg searches a WAV file's samples for other codecs, which costs more than decoding it.
    options = {"max_probe_packets": "2"} if part.at(8, 4) == b"WAVE" else {}
    part.seek(0)
    with open_media(part, track, None, fflags="+genpts", **options) as opened:
        yield opened


@contextmanager
def open_path(path: Path, track: int = 1) -> Iterator[tuple[InputContainer, AudioStream]]:
    with open_parts(path) as (first, *_), open_part(first, track) as opened:
        yield opened


def is_cover(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def has_picture(container: InputContainer) -> bool:
    return not all(map(is_cover, container.streams.video))


def family(container: InputContainer) -> str:
    """Such as `mov` for MP4 and its kin, or `matroska` for WebM too."""
    return container.format.name.partition(",")[0]


def seconds(ticks: int | None, clock: Stream | av.Packet) -> float:
    return float((ticks or 0) * (clock.time_base or 0))


def set_skip(first: av.Packet, count: int) -> None:
    """Put right the count of samples to drop from the start, if the packet gives one."""
    if first.has_sidedata("skip_samples"):
        skip = first.get_sidedata("skip_samples")
        skip.update(count.to_bytes(4, "little") + bytes(skip)[4:])
        first.set_sidedata(skip)
