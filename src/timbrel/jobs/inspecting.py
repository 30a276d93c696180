"""Diagnosing many files."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from timbrel.audio.recognise import is_audio
from timbrel.errors import TimbrelError, explain
from timbrel.files import find_files
from timbrel.jobs.io import PIPE, JobIO
from timbrel.runtime.diagnostics.diagnosis import Diagnosis
from timbrel.runtime.diagnostics.inspection import inspect
from timbrel.runtime.engine.workers import core_count


def audio_files(inputs: Sequence[Path]) -> list[Path]:
    files: list[Path] = []
    for path in inputs:
        if path != PIPE and not path.exists(follow_symlinks=False):
            raise TimbrelError(f"{path}: no such file or folder")
        files += find_files(path, is_audio) if path.is_dir() else [path]
    if not files:
        raise TimbrelError(f"found nothing to read in {', '.join(map(str, inputs))}")
    return list(dict.fromkeys(files))


def inspect_all(
    files: Sequence[Path], salvage: bool, track: int, threads: int | None
) -> Generator[tuple[Diagnosis | None, list[str]], None, None]:
    """Each file's diagnosis, in order, with any notes; for a failure, None and its cause."""
    stopped = Event()

    def on_progress(share: float) -> None:
        if stopped.is_set():  # a thread cannot be interrupted from outside
            raise KeyboardInterrupt

    def one(path: Path) -> tuple[Diagnosis | None, list[str]]:
        io = JobIO(path, Path(), "", "", salvage, on_progress, track)
        try:
            with io.audio() as source:
                return inspect(source), io.notes
        except (TimbrelError, OSError) as error:
            return None, [explain(error)]

    with ThreadPoolExecutor(threads or core_count()) as pool:
        try:
            yield from pool.map(one, files)
        finally:
            stopped.set()
