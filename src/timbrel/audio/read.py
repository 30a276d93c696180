"""Block-wise decoding of any audio or video file, which never loses audio unnoticed."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from timbrel.audio.container import declared_samples, ends_early, open_path, read_details
from timbrel.audio.limits import check_layout
from timbrel.errors import TimbrelError

BLOCK = 1 << 17
SLACK = 2304  # samples by which honest codecs' time stamps and stated lengths can be off
LONGEST_GAP_S = 600  # a larger jump in the time stamps is taken as a new clock, not as a hole
_TAGS = (b"ID3", b"TAG", b"APETAGEX")  # they lie between the frames of MP3 files that were joined


class Decoder:
    """One pass over an audio track. Damage is an error, or with `salvage` becomes silence."""

    def __init__(self, container: InputContainer, stream: AudioStream, salvage: bool) -> None:
        self._container, self._stream, self._salvage = container, stream, salvage
        self.rate: int = stream.codec_context.rate
        self.channels: int = stream.codec_context.channels
        check_layout(self.rate, self.channels)
        self.details = read_details(container, stream)
        self.losses: list[str] = []
        self._declared = declared_samples(container, stream)
        self._count = 0  # samples so far

    def report(self, loss: str) -> None:
        if not self._salvage:
            raise TimbrelError(f"{loss}; --salvage processes what can be read")
        self.losses.append(loss)

    def _now(self) -> str:
        return f"{self._count / self.rate:.2f} s"

    def _frames(self) -> Iterator[av.AudioFrame | None]:
        """The decoded frames, with None for each packet that fails."""
        self._stream.codec_context.options = {"err_detect": "crccheck+explode"}
        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from self._stream.decode(packet)
                except av.FFmpegError:
                    if bytes(packet).startswith(_TAGS):
                        self._declared = None  # it is then only FFmpeg's guess
                    else:
                        yield None
        except av.FFmpegError:
            yield None

    def _samples(self) -> Iterator[np.ndarray]:
        """(channels, samples) pieces, with holes filled so that what follows stays in time."""
        to_float = av.AudioResampler("flt")
        failed, due = False, None
        for frame in self._frames():
            if frame is None:
                failed = True
                continue
            if (frame.rate, frame.layout.nb_channels) != (self.rate, self.channels):
                self.report(f"the rate or the channels change at {self._now()}")
                return
            start = due if frame.time is None else round(frame.time * self.rate)
            gap = 0 if start is None or due is None else start - due
            hole = (0 if failed else SLACK) < gap < LONGEST_GAP_S * self.rate
            if failed or (hole and self._container.format.name in ("ogg", "flac")):
                self.report(f"the audio is corrupt at {self._now()}")
            for done in range(0, gap if hole else 0, BLOCK):
                yield np.zeros((self.channels, min(BLOCK, gap - done)), np.float32)
            failed, due = False, None if start is None else start + frame.samples
            for converted in to_float.resample(frame):
                yield converted.to_ndarray().reshape(-1, self.channels).T
        declared = self._declared
        if declared and self._count < declared - max(SLACK, self.rate // 20):
            self.report(f"cut short: it holds {self._now()} of {declared / self.rate:.2f} s")
        elif failed and not declared:
            self.report(f"cut short or corrupt at {self._now()}")

    def blocks(self, size: int = BLOCK) -> Iterator[np.ndarray]:
        """Yield float32 (channels, samples) blocks of at least `size` samples, but for the last."""
        held: list[np.ndarray] = []
        released = 0
        for piece in self._samples():
            if self._count - released >= size:
                yield self._finite(held)
                held, released = [], self._count
            held.append(piece)
            self._count += piece.shape[1]
        if not self._count:
            raise TimbrelError("the file holds no audio")
        # AAC pads its last frame, and only the container knows by how much.
        padding = self._count - (self._declared or self._count)
        if "mov" in self._container.format.name and 0 < padding < held[-1].shape[1]:
            held[-1] = held[-1][:, :-padding]
        yield self._finite(held)

    def _finite(self, pieces: list[np.ndarray]) -> np.ndarray:
        block = np.concatenate(pieces, axis=1)
        if bad := np.count_nonzero(~np.isfinite(block)):
            self.report(f"{bad} non-finite samples (NaN or infinity) before {self._now()}")
            block[~np.isfinite(block)] = 0
        return block


class AudioFile:
    """The first audio track of a file. After a pass with `salvage`, `loss` says what was lost."""

    def __init__(self, path: Path, salvage: bool = False) -> None:
        self.path, self._salvage = path, salvage
        self.loss = ""
        with open_path(path) as (container, stream):
            decoder = Decoder(container, stream, salvage)
            self.seconds = (container.duration or 0) / av.time_base  # an estimate
        self.rate, self.channels, self.details = decoder.rate, decoder.channels, decoder.details

    def blocks(self) -> Iterator[np.ndarray]:
        with open_path(self.path) as (container, stream):
            decoder = Decoder(container, stream, self._salvage)
            if ends_early(self.path):
                decoder.report("cut short: the end of the file is missing")
            yield from decoder.blocks(BLOCK * max(1, self.rate // 24000) // self.channels)
        self.loss = summarise(decoder.losses)


def summarise(losses: list[str]) -> str:
    return "; ".join(losses[:3]) + (f"; and {len(losses) - 3} more" if len(losses) > 3 else "")
