"""Reading what a file carries beside its samples."""

from contextlib import suppress
from itertools import islice
from typing import Any

import av
from av.audio.stream import AudioStream
from av.container import InputContainer

from timbrel.audio import riff
from timbrel.audio.container import family, is_cover
from timbrel.audio.source import Cover, Depth, Details

# Tags that describe the old file's encoding, and would be false of a new one.
_STALE_TAGS = (
    *("encoder", "major_brand", "minor_version", "compatible_brands", "handler_name", "vendor_id"),
    *("duration", "tlen", "itunsmpb", "itunnorm", "replaygain", "r128", "_statistics", "bps"),
    *("number_of_", "waveformatextensible"),
)


def _depth(stream: AudioStream) -> Depth:
    codec = stream.codec_context.name
    if codec.startswith("pcm_f"):
        return "float"
    if codec.startswith("pcm_s32"):
        return "32"
    decoded = stream.codec_context.format
    return "24" if decoded and decoded.name.startswith("s32") else "16"


def _text(raw: bytes) -> str:
    """WAV, AIFF and ID3v1 name no encoding, and older programs wrote Windows's."""
    with suppress(UnicodeDecodeError):
        return raw.decode()
    return raw.decode("cp1252", "replace")


def texts(tags: dict[str, str]) -> dict[str, str]:
    """PyAV passes on bytes that are not UTF-8."""
    return {key: _text(text.encode(errors="surrogateescape")) for key, text in tags.items()}


def lasting(tags: dict[str, str]) -> dict[str, str]:
    return {k: text for k, text in texts(tags).items() if not k.lower().startswith(_STALE_TAGS)}


def _covers(container: InputContainer) -> tuple[Cover, ...]:
    """FFmpeg gives them before any other packet."""
    streams = tuple(filter(is_cover, container.streams.video))
    found = islice(container.demux(streams), len(streams)) if streams else ()
    covers = []
    with suppress(av.FFmpegError):
        for packet in found:
            stream = next(each for each in streams if each.index == packet.stream_index)
            codec, tags = stream.codec_context, texts(stream.metadata)
            if codec and codec.width and packet.size:
                covers.append(Cover(codec.name, codec.width, codec.height, bytes(packet), tags))
    return tuple(covers)


def read_details(container: InputContainer, stream: AudioStream, file: Any = None) -> Details:
    """With the `file` too, the covers and chunks. The container then cannot be decoded."""
    found = (stream.metadata if family(container) == "ogg" else {}) | container.metadata
    tags = {key.lower(): text for key, text in lasting(found).items()}
    stamp, layout = tags.pop("time_reference", ""), stream.codec_context.layout.name
    covers = _covers(container) if file else ()
    chunks = dict(riff.chunks(file, (b"bext", *riff.CARRIED))) if file else {}
    if broadcast := chunks.pop(b"bext", None):  # FFmpeg takes its description for the comment
        tags["description"] = _text(broadcast[:256].partition(b"\0")[0])
    return Details(
        depth=_depth(stream),
        tags=tags,
        chapters=tuple(
            each | {"metadata": texts(each["metadata"])} for each in container.chapters()
        ),
        layout=None if "channels" in layout else layout,
        start_sample=(int(stamp), stream.codec_context.rate) if stamp.isdecimal() else None,
        covers=covers,
        chunks=tuple(chunks.items()),
    )
