"""Opening a media file with FFmpeg, and reading what it says of itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.audio.stream import AudioStream
from av.container import InputContainer

from timbrel.audio.source import Depth, Details
from timbrel.errors import TimbrelError

UNKNOWN_SIZE = 0x7FFF0000  # programs that write WAV to a pipe give this size or a larger one

# Tags that describe the old file's encoding, and would be false of a new one.
_STALE_TAGS = (
    *("encoder", "major_brand", "minor_version", "compatible_brands", "handler_name", "vendor_id"),
    *("duration", "tlen", "itunsmpb", "itunnorm", "replaygain", "r128"),
)


@contextmanager
def open_media(
    file: Any, kind: str | None = None, **options: str
) -> Iterator[tuple[InputContainer, AudioStream]]:
    """The container and its first audio track."""
    try:
        # With no protocol allowed, a playlist cannot send FFmpeg to another file or host.
        options["protocol_whitelist"] = "none"
        container = av.open(file, "r", kind, options=options)
    except (av.FFmpegError, OSError):
        raise TimbrelError("not an audio file, or too damaged to open") from None
    with container:
        if not container.streams.audio:
            raise TimbrelError("the file has no audio track")
        stream = container.streams.audio[0]
        codec = stream.codec_context
        if codec is None or not codec.rate or codec.format is None:
            raise TimbrelError("not an audio file, or in a codec that cannot be decoded")
        yield container, stream


@contextmanager
def open_path(path: Path) -> Iterator[tuple[InputContainer, AudioStream]]:
    with path.open("rb") as file:
        if not file.peek(1):
            raise TimbrelError("the file is empty")
        # FFmpeg searches a WAV file's samples for other codecs, which costs more than decoding it.
        options = {"max_probe_packets": "2"} if file.peek(4).startswith(b"RIFF") else {}
        with open_media(file, None, **options) as opened:
            yield opened


def _depth(stream: AudioStream) -> Depth:
    codec = stream.codec_context.name
    if codec.startswith("pcm_f"):
        return "float"
    if codec.startswith("pcm_s32"):
        return "32"
    decoded = stream.codec_context.format
    return "24" if decoded and decoded.name.startswith("s32") else "16"


def _valid(tags: dict[str, str]) -> dict[str, str]:
    """With a mark in the place of any bytes that are not UTF-8, which PyAV passes on."""
    return {
        key: text.encode(errors="surrogateescape").decode(errors="replace")
        for key, text in tags.items()
    }


def read_details(container: InputContainer, stream: AudioStream) -> Details:
    found = (stream.metadata if container.format.name == "ogg" else {}) | container.metadata
    tags = {key.lower(): text for key, text in _valid(found).items()}
    tags = {key: text for key, text in tags.items() if not key.startswith(_STALE_TAGS)}
    stamp, layout = tags.pop("time_reference", ""), stream.codec_context.layout.name
    return Details(
        depth=_depth(stream),
        tags=tags,
        chapters=tuple(
            each | {"metadata": _valid(each["metadata"])} for each in container.chapters()
        ),
        layout=None if "channels" in layout else layout,
        start_sample=(int(stamp), stream.codec_context.rate) if stamp.isdecimal() else None,
    )


def declared_samples(container: InputContainer, stream: AudioStream) -> int | None:
    """The length, where the file states one. Elsewhere FFmpeg only guesses from the bit rate."""
    names = container.format.name.split(",")
    if "matroska" in names and len(container.streams) == 1 and container.duration:
        start = float((stream.start_time or 0) * (stream.time_base or 0))
        return round((container.duration / av.time_base - start) * stream.codec_context.rate)
    stated = {"flac", "aiff", "mov", "ogg", "wv", "ape"}.intersection(names)
    if "wav" in names and stream.codec_context.name.startswith("pcm_"):
        stated = {"wav"}  # for a pipe; in a file FFmpeg trims it to the file's size
    if "mp3" in names:
        stated = {"mp3"} if stream.start_time else set()  # it comes from the Xing header
    if not stated or not stream.duration or stream.time_base is None:
        return None
    return round(stream.duration * stream.time_base * stream.codec_context.rate)


def ends_early(path: Path) -> bool:
    """Whether a WAV or Ogg file was cut short, which FFmpeg passes over in silence."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(28)
        if head[:4] in (b"RIFF", b"RF64", b"BW64"):
            stated = int.from_bytes(head[4:8] if head[:4] == b"RIFF" else head[20:28], "little")
            unknown = head[:4] == b"RIFF" and stated >= UNKNOWN_SIZE
            return not unknown and stated > size + 64  # some writers miscount their own header
        if head[:4] == b"OggS":
            file.seek(max(0, size - 2**16))
            tail = file.read()
            page = tail[tail.rfind(b"OggS\0") :].ljust(27, b"\0")
            segments = page[27 : 27 + page[26]]
            return not page[5] & 4 or len(page) < 27 + page[26] + sum(segments)  # 4: last page
    return False
