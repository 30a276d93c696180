"""Decoding one audio track, with every sign of damage reported."""

from collections.abc import Callable, Iterator
from itertools import groupby

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from timbrel.audio.container import family, has_picture, seconds, set_skip
from timbrel.audio.extent import Part, ends_early, is_tag, is_trailer
from timbrel.audio.timing import LONGEST_GAP_S, Piece, with_offsets

SLACK = 2304  # samples by which honest codecs' time stamps and stated lengths can be off
STEP = 1 << 16
MOST_SILENCE_S = 60  # put in the place of damage, beyond as much again as was read
SPARSEST = 20  # times as much silence as sound, as on one caller's track of a long meeting
# FFmpeg only counts these formats' samples, so their time stamps say nothing.
_UNSTAMPED = ("mp3", "aac", "ac3", "eac3", "dts", "amr", "loas", "wav", "w64", "aiff", "au", "caf")
_GAPLESS = ("ogg", "flac")  # in which a gap is damage


def _pre_skip(stream: AudioStream) -> int:
    head = stream.codec_context.extradata or b""
    return int.from_bytes(head[10:12], "little") if head.startswith(b"OpusHead") else 0


def _mixing(given: av.AudioLayout, wanted: av.AudioLayout) -> dict[str, str]:
    """So that speech on all the channels keeps its level."""
    doubled = (given.nb_channels, wanted.nb_channels) == (1, 2)
    return {"rematrix_volume": str(2**0.5)} if doubled else {"rematrix_maxval": "1"}


class Decoding:
    """One pass over a container. `on_loss` is given each loss, with `{}` for the time."""

    def __init__(
        self,
        container: InputContainer,
        stream: AudioStream,
        part: Part | None,
        form: tuple[int, av.AudioLayout],
        on_loss: Callable[[str], None],
    ) -> None:
        self._container, self._stream, self._part, self._on_loss = container, stream, part, on_loss
        self._rate, self._layout = form
        self._family, self._pcm = family(container), stream.codec_context.name.startswith("pcm_")
        raw = stream.codec_context.name == f"pcm_{self._family}"
        self._unstamped = raw or self._family in _UNSTAMPED
        self._reached_s = 0.0  # by any track
        self._failed = False  # since the last frame
        self.start_s: float | None = None  # the first sample's time, on the file's clock
        self.converted = False  # whether any frame had another rate or other channels

    def _stated_s(self) -> float | None:
        """The track's length, where the file states one. Elsewhere FFmpeg only guesses."""
        stream, rate = self._stream, self._stream.codec_context.rate
        if self._pcm and self._family in ("caf", "aiff"):
            return stream.frames / rate
        guessed = self._container.duration_estimation_method != "stream"
        if guessed or not stream.duration or (self._family == "wav" and not self._pcm):
            return None
        return seconds(stream.duration, stream) - _pre_skip(stream) / rate * (self._family == "ogg")

    def _end_s(self) -> float | None:
        """Where the file says that its longest track ends."""
        stated = self._container.duration_estimation_method == "stream" and self._container.duration
        return (stated + max(0, self._container.start_time or 0)) / av.time_base if stated else None

    def _packets(self) -> Iterator[av.Packet]:
        place = None  # the byte after the last packet
        for packet in self._container.demux():
            if packet.pts is not None:
                end_s = seconds(packet.pts + (packet.duration or 0), packet)
                self._reached_s = max(self._reached_s, end_s)
            if packet.stream is self._stream and packet.size:
                if place is None:
                    self._skip_fully(packet)
                place = (packet.pos or 0) + packet.size
                yield packet
        if place and self._part and self._unstamped:
            yield from self._unlisted(self._part, place)

    def _skip_fully(self, first: av.Packet) -> None:
        """In Matroska, FFmpeg counts Opus's delay at the rate that the encoder was given."""
        if self._family == "matroska" and (count := _pre_skip(self._stream)):
            set_skip(first, count)

    def _unlisted(self, part: Part, place: int) -> Iterator[av.Packet]:
        """Samples past those that the header counts, as when a recorder lost its power."""
        codec, sound = self._stream.codec_context, place
        while sound < part.size and not part.at(sound, STEP).strip(b"\0"):
            sound += STEP
        frame = codec.block_align or (self._pcm and (codec.bit_rate or 0) // codec.rate // 8)
        if frame and not is_trailer(part.at(sound, STEP + 64), part.size - sound):
            size, stop = frame * (STEP // frame), part.size - (part.size - place) % frame
            for start in range(place, stop, size):
                yield av.Packet(part.at(start, min(size, stop - start)))

    def _frames(self) -> Iterator[av.AudioFrame | float]:
        """The decoded frames, and the seconds of each packet that fails."""
        codec = self._stream.codec_context
        codec.options = {"err_detect": "crccheck+explode"}
        try:
            for packet in self._packets():
                try:
                    frames = codec.decode(packet)
                except av.FFmpegError:
                    if not (tag := is_tag(bytes(packet))) or not any(bytes(packet)):
                        yield 0.0 if tag else max(1e-9, seconds(packet.duration, packet))
                else:
                    yield from frames
            yield from codec.decode(None)
        except av.FFmpegError:
            yield 1e-9

    def _sound(self) -> Iterator[av.AudioFrame]:
        """Those frames, with silence for a failure that no time stamp will make up for."""
        lost_s, last = None, None
        for frame in self._frames():
            if isinstance(frame, float):
                lost_s = (lost_s or 0) + frame
                continue
            if lost_s is not None:
                self._on_loss("the audio is corrupt soon after {}")
                count = round(min(lost_s, MOST_SILENCE_S) * frame.rate)
                if count and last and self._unstamped:
                    zeros = np.zeros((1, count * last.layout.nb_channels), np.float32)
                    silence = av.AudioFrame.from_ndarray(zeros, "flt", last.layout)
                    silence.rate = last.rate
                    yield silence
            lost_s, last = None, frame
            yield frame
        self._failed = bool(lost_s)  # zeros at the very end are only padding

    def _pieces(self) -> Iterator[Piece]:
        """As floats, at the first frame's rate and with its channels."""
        for (rate, *_), frames in groupby(
            self._sound(), lambda frame: (frame.rate, frame.layout.name, frame.format.name)
        ):
            to_float = None
            for frame in frames:
                alike = frame.layout.nb_channels == self._layout.nb_channels
                self.converted |= not alike or rate != self._rate
                to_float = to_float or av.AudioResampler(
                    "flt",
                    frame.layout if alike else self._layout,
                    self._rate,
                    options=_mixing(frame.layout, self._layout),
                    threads=1,
                )
                time = None if frame.pts is None else seconds(frame.pts, self._stream)
                self.start_s = time if self.start_s is None else self.start_s
                frame.pts = None
                for each in to_float.resample(frame):
                    yield Piece(self._planes(each), None if self._unstamped else time)
            for each in to_float.resample(None) if to_float else ():
                yield Piece(self._planes(each), None)

    def _planes(self, frame: av.AudioFrame) -> np.ndarray:
        return frame.to_ndarray().reshape(-1, self._layout.nb_channels).T

    def samples(self) -> Iterator[np.ndarray]:
        """(channels, samples) pieces, in time with the file's clock."""
        rate, stated_s, mov = self._rate, self._stated_s(), self._family == "mov"
        synced = mov or has_picture(self._container)  # else an overlap costs less than a cut
        # AAC pads its last frame, and only the container knows by how much.
        end = round(stated_s * rate) if mov and stated_s else None
        count = filled = surplus = 0
        for offset, piece in with_offsets(self._pieces(), rate, self._end_s()):
            offset = offset if offset <= 0 else self._filled(offset, count - filled, filled)
            for done in range(0, offset, STEP):
                yield np.zeros((len(piece), min(STEP, offset - done)), np.float32)
            filled, count = filled + max(0, offset), count + max(0, offset)
            surplus += max(0, -offset) * synced
            piece, surplus = piece[:, surplus:], max(0, surplus - piece.shape[1])
            if end and 0 < end - count < piece.shape[1]:
                piece = piece[:, : end - count]
            count += piece.shape[1]
            yield piece
        self._check_end(count / rate)

    def _filled(self, gap: int, sound: int, silence: int) -> int:
        """The silence to put in a gap, after so many samples of each."""
        if self._family in _GAPLESS:
            if gap <= SLACK:
                return 0
            self._on_loss("the audio is corrupt at {}")
            return gap * (silence + gap <= sound + MOST_SILENCE_S * self._rate)
        if silence + gap <= SPARSEST * sound + LONGEST_GAP_S * self._rate:
            return gap
        self._on_loss(f"the time stamps jump by {gap / self._rate:.0f} s at {{}}")
        return 0

    def _check_end(self, held_s: float) -> None:
        stated_s, slack_s = self._stated_s(), max(SLACK / self._stream.codec_context.rate, 0.05)
        if self._family in ("matroska", "flv"):  # they state only the longest track's
            held_s, stated_s = self._reached_s, (self._container.duration or 0) / av.time_base
            stated_s *= self._container.duration_estimation_method == "stream"
            slack_s = 0.25
        elif self._family == "mov" and self._part:  # edits blur its length, but its index is exact
            last = self._stream.index_entries[-1] if len(self._stream.index_entries) else None
            stated_s = stated_s if last and last.pos + last.size > self._part.size else None
            slack_s = 0
        elif self._family == "asf":
            stated_s = None
        if stated_s and held_s < stated_s - slack_s:
            self._on_loss(f"cut short: it holds {held_s:.2f} s of {stated_s:.2f} s")
        elif self._part and ends_early(self._part):
            self._on_loss("cut short: the end of the file is missing")
        elif self._failed and not stated_s:
            self._on_loss("cut short or corrupt at {}")
