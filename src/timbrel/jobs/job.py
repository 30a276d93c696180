"""What a command does to one input. A job is plain data, so it can go to another process."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from timbrel.audio.mastering import Finish
from timbrel.audio.recognise import is_audio, is_video
from timbrel.audio.source import Source
from timbrel.bundle import open_bundle, shipped_names
from timbrel.jobs.io import JobIO
from timbrel.runtime.engine.workers import Device


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    verb: ClassVar[str]
    reads_its_own_kind: ClassVar[bool] = True  # so that its outputs could be taken for inputs
    model: str | None = None  # None for the shipped one
    threads: int | None = None
    device: Device = "cpu"
    salvage: bool = False
    track: int = 1
    finish: Finish = field(default_factory=Finish)
    bits: str | None = None

    def reads(self, path: Path) -> bool:
        """Whether a file met in a folder is an input."""
        return is_audio(path)

    def default_suffix(self, source: Path) -> str:
        """A video stays a video. Sound is lossless, and WAV stays WAV, which holds every depth."""
        suffix = source.suffix.lower().replace(".m4v", ".mp4")
        if is_video(source):
            return suffix if suffix in (".mp4", ".mov", ".webm") else ".mkv"
        return ".wav" if suffix in (".wav", ".bwf", ".rf64", ".w64") else ".flac"

    def references(self) -> list[Path]:
        """The files and folders that it reads beside its inputs."""
        return []

    def anywhere(self) -> Self:
        """The same job, for a process with another working folder."""
        own = self.model and self.model not in shipped_names()
        return replace(self, model=absolute(self.model)) if self.model and own else self

    def for_input(self, source: Path) -> Self:
        """The job with whatever lies beside one input and bears on its result."""
        return self

    @abstractmethod
    def settings(self) -> object:
        """All that decides the result, beside the input. Raises if the settings cannot work."""

    @abstractmethod
    def run(self, io: JobIO) -> None: ...

    def load(self, kind: Any, default: str, version: object = None, **options: object) -> Any:
        """Build `kind` once in each process, and again if the model or `version` changes."""
        model = self.model or default
        checksums = tuple(open_bundle(model).manifest.checksums.values())
        return _build(
            kind,
            (checksums, version),
            model=model,
            threads=self.threads,
            device=self.device,
            **options,
        )


@lru_cache(maxsize=4)
def _build(kind: Any, version: object, **options: object) -> Any:
    return kind(**options)


def absolute(name: str) -> str:
    """A file's or folder's full path. Any other name stays as it is."""
    return str(Path(name).absolute()) if Path(name).exists() else name


def noting_mono(source: Source, io: JobIO) -> Source:
    if source.channels > 1:
        io.notes.append(f"{source.channels} channels were mixed to mono")
    return source


def planes(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    return (block[None] for block in blocks)
