"""The `restore` command as a function."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from timbrel.audio.mastering import Finish
from timbrel.errors import TimbrelError
from timbrel.files import PathLike
from timbrel.jobs.execute import execute
from timbrel.jobs.plan import plan
from timbrel.jobs.restoring import Restore
from timbrel.ranges import Given, checked_range, checked_ranges
from timbrel.runtime.restoration.options import Options, checked_repairs


def restore_job(
    *,
    strength: float = 1,
    isolate: bool = False,
    conservative: bool = False,
    fix: Iterable[str] | str | None = None,
    rate: int | None = None,
    loudness: float | None = None,
    true_peak: float | None = None,
    level: bool = False,
    bits: int | str | None = None,
    skip: Iterable[Given] | PathLike = (),
    preview: Given | None = None,
    model: PathLike | None = None,
    **others: Any,
) -> Restore:
    repairs = checked_repairs(fix) if fix else None
    return Restore(
        options=Options(float(strength), isolate, conservative, repairs, rate),
        finish=Finish(loudness, true_peak, level),
        bits=None if bits is None else str(bits).lower(),
        skip=checked_ranges(skip),
        preview=None if preview is None else checked_range(preview),
        model=None if model is None else str(model),
        **others,
    )


def restore(
    source: PathLike,
    output: PathLike,
    *,
    removed: PathLike | None = None,
    log: PathLike | None = None,
    labels: PathLike | None = None,
    overwrite: bool = False,
    **options: Any,
) -> list[str]:
    """Restore one file into another, in flat memory. Returns the lines that the command prints.

    The keywords are the command's options, such as `loudness=-16` or `skip=["0-14"]`.
    """
    if Path(source).is_dir():
        raise TimbrelError(f"{source} is a folder; give one file")
    job, named = restore_job(**options), {"removed": removed, "log": log, "labels": labels}
    extras = {name: Path(path) for name, path in named.items() if path}
    (item,) = plan(job, [Path(source)], Path(output), None, extras)
    if (result := execute(job, item, overwrite)).status == "failed":
        raise TimbrelError(f"{source}: {result.notes[0]}")
    return list(result.notes)
