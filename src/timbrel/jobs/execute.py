"""Doing one item of work, unless it has been done."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from timbrel import __version__
from timbrel.audio.read import AudioFile
from timbrel.errors import TimbrelError, explain
from timbrel.files import open_regular, refuse_existing
from timbrel.jobs.io import PIPE, JobIO
from timbrel.jobs.job import Job
from timbrel.jobs.plan import Item
from timbrel.mels.storage import MEL_SUFFIXES, read_mel
from timbrel.runtime.diagnostics.diagnosis import Diagnosis
from timbrel.runtime.engine.workers import serial_blas


@dataclass(frozen=True)
class Result:
    item: Item
    status: Literal["done", "skipped", "failed"]
    notes: tuple[str, ...] = ()  # for a failure, its cause
    diagnosis: Diagnosis | None = None


def _stamp(job: Job, item: Item) -> str:
    """The line that an output carries. Its code is a digest of the input and the settings."""
    digest = hashlib.sha256(
        repr((job.settings(), job.salvage, job.track, job.finish, job.bits)).encode()
    )
    if item.source != PIPE:
        with open_regular(item.source) as file:
            hashlib.file_digest(file, lambda: digest)
    return f"{job.verb} by Timbrel {__version__} (job {digest.hexdigest()[:12]})"


def _bears(item: Item, stamp: str) -> bool:
    try:
        if item.suffix in MEL_SUFFIXES:
            header = read_mel(item.output, header_only=True)[1]
            return header is not None and header.comment == stamp
        return AudioFile(item.output).details.tags.get("comment", "").endswith(stamp)
    except (TimbrelError, OSError):
        return False


def execute(
    job: Job, item: Item, overwrite: bool, on_progress: Callable[[float], None] = lambda done: None
) -> Result:
    try:
        resuming = item.resumable and not overwrite and item.output.is_file()
        if item.output != PIPE and not resuming:
            refuse_existing(item.output, overwrite)
        extras = item.extras
        for extra in () if resuming else extras.values():
            refuse_existing(extra, overwrite)
        job = job.for_input(item.source)
        stamp = _stamp(job, item)
        if resuming:
            if not _bears(item, stamp):
                raise TimbrelError(
                    f"{item.output} already exists, but not from this input and these settings; "
                    "pass --overwrite to replace it"
                )
            if not (extras := {name: path for name, path in extras.items() if not path.exists()}):
                return Result(item, "skipped")
        io = JobIO(item.source, item.output, item.suffix, stamp, job.salvage, on_progress)
        io.track, io.finish, io.bits = job.track, job.finish, job.bits
        io.overwrite, io.extras = overwrite or resuming, extras
        with serial_blas:
            job.run(io)
    except (TimbrelError, OSError) as error:
        return Result(item, "failed", (explain(error),))
    return Result(item, "done", tuple(io.notes), io.diagnosis)
