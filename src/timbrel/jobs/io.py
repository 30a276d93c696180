"""The input and the output of one piece of work. Either may be `-`, a standard stream."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import IO, cast

import numpy as np

from timbrel.audio.formats import FORMATS, format_named
from timbrel.audio.mastering import Finish, Mastered
from timbrel.audio.pipes import read_pipe, write_pipe
from timbrel.audio.read import AudioFile
from timbrel.audio.recognise import is_video
from timbrel.audio.resample import resampled
from timbrel.audio.source import Details, Source
from timbrel.audio.spool import Derived, spooled
from timbrel.audio.write import deep_enough, write_audio
from timbrel.errors import TimbrelError
from timbrel.files import Access, access_of, spool_beside, staged
from timbrel.mels.storage import Header, write_mel
from timbrel.ranges import Range
from timbrel.runtime.diagnostics.diagnosis import Diagnosis
from timbrel.runtime.finishing import levelled

PIPE = Path("-")
LIVE_BLOCK_S = 0.01


@dataclass
class Recording(Derived):
    details: Details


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
    finish: Finish = field(default_factory=Finish)
    bits: str | None = None
    extras: Mapping[str, Path] = field(default_factory=dict)  # further outputs, by their options
    notes: list[str] = field(default_factory=list)  # for the user
    diagnosis: Diagnosis | None = None  # for a report
    file_read: AudioFile | None = None

    @property
    def live(self) -> bool:
        return self.source == self.output == PIPE and self.finish == Finish() and not self.extras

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
                yield Recording(reading.rate, reading.channels, read, live.details)
        else:
            with self.file() as path:
                file = self.file_read = AudioFile(path, self.salvage, self.track)
                yield Recording(
                    file.rate,
                    file.channels,
                    lambda: self.tracked(file.blocks(), file.seconds * file.rate),
                    file.details,
                )
            reading = file.reading
        if reading.converted:
            self.notes.append("its rate or channels change midway; all of it was given the first")
        if reading.loss:
            self.notes.append(f"salvaged: {reading.loss}")

    @contextmanager
    def untracked(self) -> Iterator[None]:
        """For a quick first pass, which the progress leaves out."""
        on_progress, self.on_progress = self.on_progress, lambda share: on_progress(0)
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

    @property
    def access(self) -> Access:
        return Access() if self.source == PIPE else access_of(self.source)

    def scratch(self) -> IO[bytes]:
        return tempfile.TemporaryFile() if self.output == PIPE else spool_beside(self.output)

    def send_audio(
        self,
        blocks: Iterable[np.ndarray],
        rate: int,
        channels: int,
        details: Details,
        kept: tuple[Range, ...] = (),
        whole: bool = True,
        then: Callable[[Source, Source], None] | None = None,
    ) -> None:
        """The `kept` ranges get no gain. Only the `whole` of a video's sound gets its picture.

        `then` is given the sound before and after its finish, once that is written.
        """
        file = self.file_read
        video = file if whole and file and is_video(file.path) else None
        kind = format_named(self.suffix, channels)
        if video and video.is_pcm and kind.container == "mov":  # as an editor's masters have it
            kind = replace(FORMATS["wav"], container="mov", video=True)
        kind.layout(details.layout, channels)  # it may refuse, and should before the work
        depth = kind.checked_depth(self.bits) if self.bits else details.depth
        details = replace(details.noting(self.stamp), depth=depth, access=self.access)
        stored_rate = kind.nearest_rate(rate)
        if self.output == PIPE:
            if kind.codec == "aac" or kind.container == "aiff":
                raise TimbrelError(f"{self.suffix} cannot be written to a pipe; use wav")
            if self.finish == Finish() and not then:
                return write_pipe(sys.stdout.buffer, blocks, kind, rate, channels, details)
        with self.scratch() as scratch:
            blocks = resampled(blocks, rate, stored_rate, channels)
            plain = spooled(scratch, blocks, stored_rate, channels)
            even = levelled(plain) if self.finish.level else plain
            ceiling = kind.ceiling(depth)
            sound = Mastered(even, self.finish, ceiling, True, details.layout, kept, plain)
            details = details if self.bits else deep_enough(details, sound)
            left_out = []
            if self.output == PIPE:
                write_pipe(sys.stdout.buffer, sound.blocks(), kind, stored_rate, channels, details)
            else:
                if kind.container == "wav":
                    details = details.with_history(self.stamp, stored_rate, channels)
                left_out = write_audio(self.output, kind, sound, details, self.overwrite, video)
            self.notes += sound.account()
            if left_out:
                self.notes.append(f"not kept, as {self.suffix} has no place: {'; '.join(left_out)}")
            if then:
                then(plain, sound)

    def send_text(self, extra: str, text: str) -> None:
        with staged(self.extras[extra], self.overwrite, self.access) as draft:
            draft.write_text(text, "utf-8")

    def send_mel(self, frames: Iterable[np.ndarray], header: Header) -> None:
        header.comment = self.stamp
        if self.output != PIPE:
            return write_mel(self.output, frames, header, self.overwrite, self.access)
        with tempfile.TemporaryDirectory() as folder:
            write_mel(path := Path(folder, f"output{self.suffix}"), frames, header)
            with path.open("rb") as written:
                shutil.copyfileobj(written, sys.stdout.buffer)
