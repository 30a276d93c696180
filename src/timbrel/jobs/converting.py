"""The job that converts voices."""

import time
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from timbrel.errors import TimbrelError
from timbrel.jobs.io import PIPE, JobIO
from timbrel.jobs.job import Job, absolute, noting_mono, planes
from timbrel.runtime.conversion.converter import NOTICE, Converter, live_model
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
    live: bool = False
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
        models = [converter.bundle, converter.vocoder.bundle]
        if self.live:
            live = live_model(converter.bundle)
            models += [live, live.vocoder()]
        return [each.manifest.checksums for each in models], voice, options

    def run(self, io: JobIO) -> None:
        converter = self._converter()
        if self.live and io.source == io.output == PIPE and not io.live:
            raise TimbrelError("--live cannot wait for the end, which the finishing options need")
        with io.audio(once=self.live) as source:
            noting_mono(source, io)
            if self.live:
                stream = converter.stream(source.rate)
                converted, rate = stream.blocks(source), stream.rate
            else:
                converted, rate = converter.blocks(source, self.text), converter.rate
            io.send_audio(planes(converted), rate, 1, replace(source.details, layout=None))
