"""What each command does to one input. A job is plain data, so it can go to another process."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from timbrel.audio.mono import Centred
from timbrel.audio.recognise import is_audio
from timbrel.audio.source import Details, Source
from timbrel.bundle import open_bundle
from timbrel.dsp.melspec import mel_spec
from timbrel.jobs.ends import Ends
from timbrel.mels.spectrogram import analyse, open_mel
from timbrel.mels.storage import MEL_SUFFIXES, Header
from timbrel.runtime.restorer import Restorer, output_rate
from timbrel.runtime.synthesis import Quality
from timbrel.runtime.vocoder import Vocoder


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    verb: ClassVar[str]
    model: str | None = None  # None for the shipped one
    threads: int | None = None
    salvage: bool = False

    def reads(self, path: Path) -> bool:
        """Whether a file met in a folder is an input."""
        return is_audio(path)

    def default_suffix(self, source: Path) -> str:
        """A lossless format: WAV stays WAV, since only that holds every depth and tag."""
        return ".wav" if source.suffix.lower() in (".wav", ".bwf", ".rf64", ".w64") else ".flac"

    @abstractmethod
    def settings(self) -> object:
        """All that decides the result, beside the input. Raises if the settings cannot work."""

    @abstractmethod
    def run(self, ends: Ends) -> None: ...


@lru_cache(maxsize=4)
def _build(kind: type, checksums: object, *arguments: object) -> Any:
    return kind(*arguments)


def _loaded(kind: type, model: str, *arguments: object) -> Any:
    """Load a model once in each process, and again if it has changed on disk."""
    return _build(kind, tuple(open_bundle(model).manifest.checksums.values()), model, *arguments)


def _mono(source: Source, ends: Ends) -> Source:
    if source.channels > 1:
        ends.notes.append(f"{source.channels} channels were mixed to mono")
    return source


def _planes(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    return (block[None] for block in blocks)


class Restore(Job):
    verb = "Restored"

    def _restorer(self) -> Restorer:
        return _loaded(Restorer, self.model or "restorer", self.threads)

    def settings(self) -> object:
        restorer = self._restorer()
        return restorer.analysis.manifest.checksums, restorer.vocoder.manifest.checksums

    def run(self, ends: Ends) -> None:
        with ends.audio(once=True) as source:
            restored = self._restorer().blocks(source, live=ends.live)
            ends.send_audio(restored, output_rate(source.rate), source.channels, source.details)


@dataclass(frozen=True, kw_only=True)
class _Vocoding(Job):
    quality: Quality = "balanced"
    preset: str | None = None

    def _vocoder(self) -> Vocoder:
        return _loaded(Vocoder, self.model or "vocoder", self.quality, self.threads)

    def settings(self) -> object:
        bundle = self._vocoder().bundle
        return bundle.manifest.checksums, self.quality, bundle.convention(self.preset)


class Resynthesise(_Vocoding):
    verb = "Resynthesised"

    def run(self, ends: Ends) -> None:
        stream = self._vocoder().stream(self.preset)
        header = Header(convention=stream.spec)

        def samples(source: Source) -> Iterator[np.ndarray]:
            yield from map(stream.advance, analyse(source, header))
            yield stream.advance(np.zeros((0, stream.spec.bands), np.float32), header.samples)

        with ends.audio() as source:
            details = replace(source.details, layout=None)
            ends.send_audio(_planes(samples(Centred(_mono(source, ends)))), stream.rate, 1, details)


class Vocode(_Vocoding):
    verb = "Vocoded"

    def reads(self, path: Path) -> bool:
        return path.suffix.lower() in MEL_SUFFIXES

    def default_suffix(self, source: Path) -> str:
        return ".wav"

    def run(self, ends: Ends) -> None:
        with ends.file() as path:
            mel = open_mel(path, self.preset)
        self._vocoder().bundle.convention(mel.spec)
        blocks = ends.tracked(_planes(self._vocoder().blocks(mel)), mel.samples)
        ends.send_audio(blocks, mel.spec.rate, 1, Details())


@dataclass(frozen=True, kw_only=True)
class MakeMel(Job):
    verb = "Analysed"
    preset: str | None = None

    def default_suffix(self, source: Path) -> str:
        return ".npz"

    def settings(self) -> Header:
        if self.model is None:
            return Header(convention=mel_spec(self.preset or "vocos"))
        return Header(convention=open_bundle(self.model, "vocoder").convention(self.preset))

    def run(self, ends: Ends) -> None:
        header = self.settings()
        with ends.audio() as source:
            ends.send_mel(analyse(_mono(source, ends), header), header)
