"""Encoding blocks of samples, with their tags, into an open container."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import OutputContainer

from timbrel.audio.chapters import vorbis_comments
from timbrel.audio.formats import Format
from timbrel.audio.source import Details

# FFmpeg reads Broadcast WAV fields under one name and writes them under another.
_BROADCAST_NAMES = {
    "comment": "description",
    "encoded_by": "originator",
    "date": "origination_date",
    "creation_time": "origination_time",
}
_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")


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
            tags["description"] = tags.get("description", "").partition("\n")[0]
    if kind.container == "aiff":
        options["write_id3v2"] = "1"
    container = av.open(file, "w", format=kind.container, container_options=options)
    if kind.container in ("flac", "ogg", "opus"):
        tags |= vorbis_comments(details.chapters)
    else:
        container.set_chapters(list(details.chapters))
    container.metadata.update(tags)
    return container


def add_track(
    container: OutputContainer, kind: Format, rate: int, channels: int, details: Details
) -> AudioStream:
    codec, sample_format = kind.encoding(details.depth)
    layout = _LAYOUTS[channels - 1] if channels <= len(_LAYOUTS) else f"{channels} channels"
    if details.layout and channels > 2 and not kind.kbps_per_channel:
        layout = details.layout
    stream = container.add_stream(codec, rate, layout=layout)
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
