"""Block-wise decoding of any audio or video file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from timbrel.audio.limits import check_finite, check_layout
from timbrel.errors import TimbrelError

# What a walk through a folder takes for audio. A file named outright is read by its content.
AUDIO_SUFFIXES = frozenset(
    ".3gp .aac .ac3 .aif .aifc .aiff .amr .ape .au .avi .bwf .caf .flac .m4a .m4b .mka .mkv .mov "
    ".mp2 .mp3 .mp4 .oga .ogg .opus .rf64 .sph .w64 .wav .wave .webm .wma .wv".split()
)
BLOCK = 1 << 16


@contextmanager
def _open(path: Path) -> Iterator[av.audio.stream.AudioStream]:
    # A file object and an empty whitelist keep FFmpeg from following names or playlists elsewhere.
    with path.open("rb") as file:
        if not file.peek(1):
            raise TimbrelError("the file is empty")
        try:
            container = av.open(
                file, "r", options={"protocol_whitelist": "none"}, metadata_errors="replace"
            )
        except (av.FFmpegError, OSError):
            raise TimbrelError("not an audio file, or too damaged to open") from None
        with container:
            if not container.streams.audio:
                raise TimbrelError("the file has no audio track")
            yield container.streams.audio[0]


class AudioFile:
    """The first audio track of a file. It can be read any number of times."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _open(path) as stream:
            if stream.codec_context is None or not stream.rate:
                raise TimbrelError("not an audio file, or in a codec that cannot be decoded")
            self.rate: int = stream.rate
            self.channels: int = stream.channels
        check_layout(self.rate, self.channels)

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield float32 blocks of shape (channels, samples)."""
        with _open(self.path) as stream:
            to_float = av.AudioResampler("flt", frame_size=BLOCK)
            for frame in stream.container.decode(stream):
                yield from self._arrays(to_float.resample(frame))
            yield from self._arrays(to_float.resample(None))

    def _arrays(self, frames: list[av.AudioFrame]) -> Iterator[np.ndarray]:
        for frame in frames:
            block = frame.to_ndarray().reshape(-1, self.channels).T
            check_finite(block)
            yield block
