"""The job that converts voices."""

import time
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from timbrel.jobs.io import PIPE, JobIO
from timbrel.jobs.job import Job, absolute, noting_mono, planes
from timbrel.runtime.conversion.converter import NOTICE, Converter
from timbrel.text.transcripts import text_beside


@dataclass(frozen=True, kw_only=True)
class Convert(Job):
    verb = NOTICE
    voices: tuple[str, ...]
    text: str | None = None
    pitch: float = 0
    keep_pitch: bool = False
    recogniser: str | None = None
    rate: int | None = None
    begun: int = field(default_factory=time.time_ns)  # a worker outlives a job, and files change

    def _converter(self) -> Converter:
        return self.load(
            Converter,
            "converter",
            self.begun,
            voice=self.voices,
            pitch=self.pitch,
            keep_pitch=self.keep_pitch,
            recogniser=self.recogniser,
            rate=self.rate,
        )

    def anywhere(self) -> Self:
        voices = self.voices if self._converter().reads_text else tuple(map(absolute, self.voices))
        recogniser = self.recogniser and absolute(self.recogniser)
        return replace(super().anywhere(), voices=voices, recogniser=recogniser)

    def references(self) -> list[Path]:
        return list(map(Path, self.voices))

    def for_input(self, source: Path) -> Self:
        if self.text is not None or source == PIPE or not self._converter().reads_text:
            return self
        return replace(self, text=text_beside(source))

    def settings(self) -> object:
        converter = self._converter()
        converter.check_text(self.text)
        voice = [zlib.crc32(each.tobytes()) for each in converter.voice.values()]
        options = self.text, self.pitch, self.keep_pitch, self.recogniser, self.rate
        models = converter.bundle, converter.vocoder.bundle
        return [each.manifest.checksums for each in models], voice, options

    def run(self, io: JobIO) -> None:
        with io.audio() as source:
            converter = self._converter()
            converted = planes(converter.blocks(noting_mono(source, io), self.text))
            io.send_audio(converted, converter.rate, 1, replace(source.details, layout=None))
