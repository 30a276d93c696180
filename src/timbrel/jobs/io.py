"""The input and the output of one piece of work. Either may be `-`, a standard stream."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import cast

import numpy as np

from timbrel.audio.formats import format_named
from timbrel.audio.pipes import read_pipe, write_pipe
from timbrel.audio.read import AudioFile
from timbrel.audio.recognise import is_video
from timbrel.audio.source import Details
from timbrel.audio.write import write_audio
from timbrel.errors import TimbrelError
from timbrel.files import Access, access_of
from timbrel.mels.storage import Header, write_mel
from timbrel.runtime.diagnostics.diagnosis import Diagnosis

PIPE = Path("-")
LIVE_BLOCK_S = 0.05


@dataclass
class Recording:
    """A `Source` with its details."""

    rate: int
    channels: int
    details: Details
    read: Callable[[], Iterator[np.ndarray]]

    def blocks(self) -> Iterator[np.ndarray]:
        return self.read()


@dataclass
class JobIO:
    source: Path
    output: Path
    suffix: str  # the output's format
    stamp: str  # the line that says what Timbrel did
    salvage: bool
    on_progress: Callable[[float], None]
    track: int = 1
    overwrite: bool = False
    notes: list[str] = field(default_factory=list)  # for the user
    diagnosis: Diagnosis | None = None  # for a report
    _file: AudioFile | None = None

    @property
    def live(self) -> bool:
        return self.source == self.output == PIPE

    @contextmanager
    def file(self) -> Iterator[Path]:
        """The input as a file, which for standard input means reading to its end first."""
        if self.source != PIPE:
            yield self.source
            return
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, "input")).open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
            yield path

    @contextmanager
    def audio(self, once: bool = False) -> Iterator[Recording]:
        """The input as audio. Work that reads it only `once` can follow a live stream."""
        if once and self.live:
            with read_pipe(
                cast(BufferedIOBase, sys.stdin.buffer), self.salvage, self.track
            ) as live:
                reading = live.reading
                read = partial(reading.blocks, live.pieces, round(LIVE_BLOCK_S * reading.rate))
                yield Recording(reading.rate, reading.channels, live.details, read)
        else:
            with self.file() as path:
                file = self._file = AudioFile(path, self.salvage, self.track)
                yield Recording(
                    file.rate,
                    file.channels,
                    file.details,
                    lambda: self.tracked(file.blocks(), file.seconds * file.rate),
                )
            reading = file.reading
        if reading.converted:
            self.notes.append("its rate or channels change midway; all of it was given the first")
        if reading.loss:
            self.notes.append(f"salvaged: {reading.loss}")

    @contextmanager
    def untracked(self) -> Iterator[None]:
        """For a quick first pass, which the progress leaves out."""
        on_progress, self.on_progress = self.on_progress, lambda share: None
        try:
            yield
        finally:
            self.on_progress = on_progress

    def tracked(self, blocks: Iterable[np.ndarray], samples: float) -> Iterator[np.ndarray]:
        done = 0
        for block in blocks:
            yield block
            done += block.shape[-1]
            self.on_progress(min(1, done / samples) if samples else 0)

    def _access(self) -> Access:
        return Access() if self.source == PIPE else access_of(self.source)

    def send_audio(
        self, blocks: Iterable[np.ndarray], rate: int, channels: int, details: Details
    ) -> None:
        details = details.noting(self.stamp)
        if self.output != PIPE:
            video = self._file if self._file and is_video(self._file.path) else None
            details = replace(details, access=self._access())
            gain, left_out = write_audio(
                self.output, blocks, rate, channels, details, self.overwrite, video, true_peak=True
            )
            if (down_db := -20 * np.log10(gain)) >= 0.05:
                self.notes.append(f"turned down {down_db:.1f} dB to avoid clipping")
            if left_out:
                self.notes.append(f"not kept, as {self.suffix} has no place: {'; '.join(left_out)}")
            return
        kind = format_named(self.suffix, channels)
        if kind.codec == "aac" or kind.container == "aiff":
            raise TimbrelError(f"{self.suffix} cannot be written to a pipe; use wav")
        write_pipe(sys.stdout.buffer, blocks, kind, rate, channels, details)

    def send_mel(self, frames: Iterable[np.ndarray], header: Header) -> None:
        header.comment = self.stamp
        if self.output != PIPE:
            return write_mel(self.output, frames, header, self.overwrite, self._access())
        with tempfile.TemporaryDirectory() as folder:
            write_mel(path := Path(folder, f"output{self.suffix}"), frames, header)
            with path.open("rb") as written:
                shutil.copyfileobj(written, sys.stdout.buffer)
