"""The page's uploads, and the work on them, which goes on whether or not a browser is looking."""

import secrets
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Any, Literal

from timbrel.audio.mastering import lufs
from timbrel.audio.mono import mono_blocks
from timbrel.audio.read import AudioFile
from timbrel.audio.source import Details
from timbrel.audio.spool import Derived
from timbrel.audio.write import save
from timbrel.errors import TimbrelError, explain, printable
from timbrel.jobs.execute import execute
from timbrel.jobs.job import Job
from timbrel.jobs.plan import Item
from timbrel.jobs.restoring import Restore
from timbrel.pictures.plots import encoded, spectrograms
from timbrel.pictures.survey import survey
from timbrel.pictures.timeline import findings

MOST_MEGABYTES, MOST_MINUTES = 2000, 180
HIGHEST_RATE = 48000  # that every browser plays


def playable(source: Path, copy: Path) -> float | None:
    """Write a copy that any browser plays. Returns its loudness."""
    file = AudioFile(source, salvage=True)
    rate = min(file.rate, HIGHEST_RATE)
    mono = Derived(rate, 1, lambda: (block[None] for block in mono_blocks(file, rate)))
    save(copy, file if file.channels <= 2 and file.rate == rate else mono, Details(), True)
    return lufs(AudioFile(copy))


@dataclass
class Task:
    folder: Path
    settings: dict[str, Any]  # as the page gave them
    status: Literal["waiting", "working", "ready", "stopped", "damaged", "failed"] = "waiting"
    progress: float = 0
    notes: list[str] = field(default_factory=list)
    result: dict[str, Any] = field(default_factory=dict)
    stop: Event = field(default_factory=Event)


@dataclass
class Upload:
    path: Path
    name: str
    lufs: float | None = None
    task: Task | None = None

    def state(self) -> dict[str, Any]:
        shown = ("settings", "status", "progress", "notes", "result")
        task = self.task and {key: getattr(self.task, key) for key in shown}
        return {"id": self.path.parent.name, "name": self.name, "lufs": self.lufs, "task": task}

    def accept(self) -> None:
        if AudioFile(self.path).seconds > 60 * MOST_MINUTES:
            raise TimbrelError(
                f"this page takes up to {MOST_MINUTES} minutes; the command has no limit"
            )
        self.lufs = playable(self.path, self.path.with_name("before.flac"))

    def stop(self) -> None:
        if self.task and self.task.status in ("waiting", "working"):
            self.task.stop.set()
            self.task.status = "stopped"


class _Stopped(Exception):
    pass


def new_folder(parent: Path) -> Path:
    """Its name cannot be guessed, so only a browser that was told of it can read it."""
    (path := parent / secrets.token_hex(16)).mkdir()
    return path


class Desk:
    """One task is done at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.uploads = folder, dict[str, Upload]()
        self._worker = ThreadPoolExecutor(1)

    def start(self, upload: Upload, job: Job, ending: str, settings: dict[str, Any]) -> None:
        upload.stop()
        if upload.task:
            self._worker.submit(shutil.rmtree, upload.task.folder, True)
        task = upload.task = Task(new_folder(upload.path.parent), settings)
        self._worker.submit(self._attempt, upload, task, job, ending)

    def drop(self, name: str) -> None:
        if upload := self.uploads.pop(name, None):
            upload.stop()
            self._worker.submit(shutil.rmtree, upload.path.parent, True)

    def close(self) -> None:
        for upload in self.uploads.values():
            upload.stop()
        self._worker.shutdown(cancel_futures=True)

    def _attempt(self, upload: Upload, task: Task, job: Job, ending: str) -> None:
        def on_progress(share: float) -> None:
            if task.stop.is_set():
                raise _Stopped
            task.status, task.progress = "working", share

        try:
            task.result = _work(upload, task, job, ending, on_progress)
            task.status = "ready"
        except _Stopped:
            task.status = "stopped"
        except Exception as error:  # in this thread, nothing else would tell of it
            words = explain(error) if isinstance(error, TimbrelError | OSError) else repr(error)
            cause, flag, _ = words.replace(str(self.folder), "").partition("; --salvage")
            task.notes, task.status = [printable(cause)], "damaged" if flag else "failed"


def _work(
    upload: Upload, task: Task, job: Job, ending: str, on_progress: Callable[[float], None]
) -> dict[str, Any]:
    on_progress(0)
    suffix, extras = job.default_suffix(upload.path), {}
    if isinstance(job, Restore):
        job = replace(job, removed_alone=True)
        extras = {"removed": task.folder / "removed.wav", "log": task.folder / "log.json"}
    output = task.folder / f"result{suffix}"
    result = execute(job, Item(upload.path, output, suffix, extras=extras), False, on_progress)
    if result.status == "failed":
        raise TimbrelError(result.notes[0])
    task.notes, sounds, panels = list(result.notes), {}, []
    for name, path in {"after": output, "removed": extras.get("removed")}.items():
        on_progress(1)
        if path:
            sounds[name] = playable(path, task.folder / f"{name}.flac")
    for name, path in (("Before", upload.path), ("After", output)):
        on_progress(1)
        panels.append((name, survey(AudioFile(path, salvage=True), with_pitch=False)))
    (task.folder / "spectrograms.jpg").write_bytes(encoded(spectrograms(panels), "jpg"))
    return {
        "folder": task.folder.name,
        "file": output.name,
        "name": f"{Path(upload.name).stem}-{ending}{suffix}",
        "sounds": sounds,
        "findings": findings(result.diagnosis) if result.diagnosis else "",
    }
