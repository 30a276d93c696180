"""Encoding blocks of samples, with their tags, into an open container."""

import base64
import struct
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import islice
from typing import Any

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import OutputContainer

from timbrel.audio.chapters import vorbis_comments
from timbrel.audio.container import set_skip
from timbrel.audio.formats import Format
from timbrel.audio.source import Cover, Details

# FFmpeg reads Broadcast WAV fields under one name and writes them under another.
_BROADCAST_NAMES = {
    "encoded_by": "originator",
    "date": "origination_date",
    "creation_time": "origination_time",
}
# The codecs that a cover can be in, where FFmpeg writes it as a track.
_COVERS = dict.fromkeys(("mp4", "mp3", "flac"), ("mjpeg", "png"))
LAME_DELAY = 1105  # samples


def create_container(
    file: Any, kind: Format, rate: int, details: Details, live: bool = False
) -> OutputContainer:
    tags = dict(details.tags)
    options = {"fflags": "+bitexact"}  # no random serial numbers: the same input, the same bytes
    if live:
        options["flush_packets"] = "1"
    if details.start_sample:
        sample, old_rate = details.start_sample
        tags["time_reference"] = str(sample * rate // old_rate)
    if kind.container == "wav":
        options["rf64"] = "never" if live else "auto"
        if details.start_sample:
            options["write_bext"] = "1"
            tags |= {new: tags[old] for old, new in _BROADCAST_NAMES.items() if old in tags}
            fitting = tags.get("description", "").encode()[:256]
            tags["description"] = fitting.decode(errors="ignore")
    if kind.container == "mp4" and not kind.video:
        options["brand"] = "M4A "  # PyAV lets FFmpeg's own M4A writer take no cover
    if kind.container == "aiff":
        options["write_id3v2"] = "1"
    container = av.open(file, "w", format=kind.container, container_options=options)
    if kind.container in ("flac", "ogg", "opus"):
        tags |= vorbis_comments(details.chapters)
    else:
        container.set_chapters(list(details.chapters))
    if kind.container in ("ogg", "opus") and details.covers:
        tags["METADATA_BLOCK_PICTURE"] = _picture_block(details.covers[0])
    container.metadata.update(tags)
    return container


def _media_type(cover: Cover) -> str:
    return f"image/{cover.codec.replace('mjpeg', 'jpeg')}"


def _picture_block(cover: Cover) -> str:
    """FLAC's, as Ogg holds it. FFmpeg reads one, but writes none."""
    kind = _media_type(cover).encode()
    sizes = 0, cover.width, cover.height, 0, 0, len(cover.content)
    head = struct.pack(f">II{len(kind)}s6I", 3, len(kind), kind, *sizes)  # 3: the front cover
    return base64.b64encode(head + cover.content).decode()


def add_covers(container: OutputContainer, kind: Format, details: Details) -> list[av.Packet]:
    """Returns the packets that must come before any sound."""
    pictures = []
    for number, cover in enumerate(details.covers):
        if kind.container == "matroska":
            name = f"cover{number or ''}.{_media_type(cover).partition('/')[2]}"
            container.add_attachment(
                cover.tags.get("filename", name), _media_type(cover), cover.content
            )
        elif cover.codec in _COVERS.get(kind.container, ()):
            stream = container.add_mux_stream(cover.codec, width=cover.width, height=cover.height)
            stream.disposition = av.stream.Disposition.attached_pic
            stream.metadata.update(cover.tags)
            pictures.append(packet := av.Packet(cover.content))
            packet.stream, packet.pts, packet.dts = stream, 0, 0
    return pictures


def add_track(
    container: OutputContainer, kind: Format, rate: int, channels: int, details: Details
) -> AudioStream:
    codec, sample_format = kind.encoding(details.depth)
    # Left to choose, FFmpeg gives Opus the channels of 5.0 and 6.1 in the wrong order.
    options = {"mapping_family": "1"} if codec == "libopus" and channels > 2 else {}
    stream = container.add_stream(
        codec, rate, options, layout=kind.layout(details.layout, channels)
    )
    assert isinstance(stream, AudioStream)
    if sample_format:
        stream.codec_context.format = av.AudioFormat(sample_format)
    if kind.kbps_per_channel:
        stream.codec_context.bit_rate = min(1000 * kind.kbps_per_channel, 4 * rate) * channels
    return stream


def packets(
    stream: AudioStream, blocks: Iterable[np.ndarray], start_s: float = 0
) -> Iterator[av.Packet]:
    """Encode (channels, samples) blocks."""
    made = _encoded(stream, blocks, start_s)
    for first in islice(made, 1):
        # FFmpeg notes only as much of the delay as the first frame holds: at low rates, half.
        if stream.codec_context.name == "libmp3lame":
            set_skip(first, LAME_DELAY)
        yield first
    yield from made


def _encoded(
    stream: AudioStream, blocks: Iterable[np.ndarray], start_s: float
) -> Iterator[av.Packet]:
    rate, layout = stream.codec_context.rate, stream.codec_context.layout.name
    position = round(start_s * rate)
    for block in blocks:
        if block.size:
            interleaved = np.ascontiguousarray(block.T, np.float32).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(interleaved, "flt", layout)
            frame.rate, frame.time_base, frame.pts = rate, Fraction(1, rate), position
            position += block.shape[1]
            yield from stream.encode(frame)
    yield from stream.encode(None)
