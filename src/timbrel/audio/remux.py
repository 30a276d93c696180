"""Copying all of a video but its sound into a new file, untouched."""

from collections.abc import Callable, Iterator

import av
from av.audio.stream import AudioStream
from av.container import InputContainer, OutputContainer
from av.stream import Stream
from av.video.stream import VideoStream

from timbrel.audio.container import is_cover, seconds
from timbrel.audio.details import lasting
from timbrel.errors import TimbrelError

_KEEP_EDITS = ("mp4", "mov")


class Remux:
    """`add_sound` adds the track that takes the place of `sound`."""

    def __init__(
        self,
        source: InputContainer,
        sound: AudioStream,
        target: OutputContainer,
        add_sound: Callable[[], AudioStream],
    ) -> None:
        self._source, self._keeps_edits = source, target.format.name in _KEEP_EDITS
        self._copies: dict[int, Stream] = {}
        self.left_out: list[str] = []  # what the format cannot hold
        for stream in source.streams:
            if stream is sound:
                self.sound = add_sound()
                copy: Stream | None = self.sound
            elif not is_cover(stream) and not _is_implied(stream):
                copy = self._copy(stream, target)
            else:
                continue
            if copy is not None:
                copy.metadata.update(lasting(stream.metadata))
                copy.disposition = stream.disposition

    def _copy(self, stream: Stream, target: OutputContainer) -> Stream | None:
        name = stream.codec_context.codec.canonical_name if stream.codec_context else None
        own_kind = target.format.name in self._source.format.name.split(",")
        try:
            if not (name or (stream.type == "attachment" and own_kind)):
                raise ValueError
            copy = target.add_stream_from_template(stream, opaque=True)
        except ValueError:
            if stream.type == "video":
                raise TimbrelError(
                    f"this format cannot hold a {name} picture; try .mkv, .mov or .flac"
                ) from None
            kind = "sound" if stream.type == "audio" else stream.type
            self.left_out.append(f"the {kind} track {stream.index + 1}")
            return None
        if isinstance(stream, VideoStream) and isinstance(copy, VideoStream):
            if own_kind and self._keeps_edits:  # Apple's players need hvc1, and ProRes its profile
                copy.codec_context.codec_tag = stream.codec_context.codec_tag
            copy.time_base = stream.time_base
        self._copies[stream.index] = copy
        return copy

    def packets(self) -> Iterator[av.Packet]:
        try:
            for packet in self._source.demux():
                if packet.size and packet.stream_index in self._copies and self._shown(packet):
                    packet.stream = self._copies[packet.stream_index]
                    yield packet
        except av.FFmpegError:
            return  # reading the sound met the same damage, and reported it

    def _shown(self, packet: av.Packet) -> bool:
        """An edit list hides frames that others need. Only a trimmed start can be hidden again."""
        stream = self._source.streams[packet.stream_index]
        if not packet.is_discard or stream.type != "video":
            return True
        start_s = seconds(stream.start_time, stream)
        end_s = start_s + seconds(stream.duration, stream) - 1e-3
        if seconds(packet.pts, packet) >= end_s:
            return seconds(packet.dts, packet) < end_s
        if seconds(packet.pts, packet) >= start_s:
            raise TimbrelError("the picture has cuts that cannot be copied; write only the sound")
        if not self._keeps_edits:
            raise TimbrelError("the picture's start is trimmed, which only .mp4 and .mov can keep")
        return True


def _is_implied(stream: Stream) -> bool:
    """FFmpeg writes MP4's tracks of timecode and chapters anew, from the tags."""
    handler = stream.metadata.get("handler_name")
    return stream.type == "data" and ("timecode" in stream.metadata or handler == "SubtitleHandler")
