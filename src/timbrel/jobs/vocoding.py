"""The jobs that turn audio into mels, and mels into audio."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from timbrel.audio.mono import Centred
from timbrel.audio.source import Details, Source
from timbrel.bundle import open_bundle
from timbrel.dsp.conventions import mel_spec
from timbrel.dsp.melspec import MelSpec
from timbrel.jobs.io import JobIO
from timbrel.jobs.job import Job, noting_mono, planes
from timbrel.mels.spectrogram import analyse, open_mel
from timbrel.mels.storage import MEL_SUFFIXES, Header
from timbrel.runtime.vocoding.synthesis import Quality
from timbrel.runtime.vocoding.vocoder import Vocoder


@dataclass(frozen=True, kw_only=True)
class _Vocoding(Job):
    quality: Quality = "balanced"
    preset: MelSpec | None = None

    def _vocoder(self) -> Vocoder:
        return self.load(Vocoder, "vocoder", quality=self.quality)

    def settings(self) -> object:
        bundle = self._vocoder().bundle
        return bundle.manifest.checksums, self.quality, bundle.convention(self.preset)


class Resynthesise(_Vocoding):
    verb = "Resynthesised"

    def run(self, io: JobIO) -> None:
        stream = self._vocoder().bulk_stream(self.preset)
        header = Header(convention=stream.spec)

        def samples(source: Source) -> Iterator[np.ndarray]:
            yield from map(stream.advance, analyse(source, header))
            yield stream.advance(np.zeros((0, stream.spec.bands), np.float32), header.samples)

        with io.audio() as source:
            details = replace(source.details, layout=None)
            io.send_audio(
                planes(samples(Centred(noting_mono(source, io)))), stream.rate, 1, details
            )


@dataclass(frozen=True, kw_only=True)
class Vocode(_Vocoding):
    verb = "Vocoded"
    reads_its_own_kind = False
    check: bool = True

    def reads(self, path: Path) -> bool:
        return path.suffix.lower() in MEL_SUFFIXES

    def default_suffix(self, source: Path) -> str:
        return ".wav"

    def run(self, io: JobIO) -> None:
        with io.file() as path:
            mel = open_mel(path, self.preset, self.check)
        self._vocoder().bundle.convention(mel.spec)
        blocks = io.tracked(planes(self._vocoder().blocks(mel)), mel.samples)
        io.send_audio(blocks, mel.spec.rate, 1, Details())


@dataclass(frozen=True, kw_only=True)
class MakeMel(Job):
    verb = "Analysed"
    reads_its_own_kind = False
    preset: MelSpec | None = None

    def default_suffix(self, source: Path) -> str:
        return ".npz"

    def settings(self) -> Header:
        if self.model is None:
            return Header(convention=mel_spec(self.preset or "vocos"))
        return Header(convention=open_bundle(self.model, "vocoder").convention(self.preset))

    def run(self, io: JobIO) -> None:
        header = self.settings()
        with io.audio() as source:
            io.send_mel(analyse(noting_mono(source, io), header), header)
