"""Running a job on the command's inputs, and saying how it went."""

from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from timbrel.cli.terminal import progress_bar, say
from timbrel.errors import TimbrelError
from timbrel.files import refuse_existing

if TYPE_CHECKING:
    from timbrel.jobs.execute import Result
    from timbrel.jobs.job import Job


def check_report(path: Path, overwrite: bool) -> None:
    """Fail before the work, and not after it, if the report could not be written."""
    import_module("timbrel.pictures.report")
    if path.suffix.lower() not in (".html", ".htm"):
        raise TimbrelError(f"--report {path}: the name must end in .html")
    refuse_existing(path, overwrite)


def _report(path: Path, verb: str, results: "list[Result]") -> None:
    from timbrel.pictures.report import Entry, write_report

    entries = []
    for result in sorted(results, key=lambda each: each.item.source):
        item, failed = result.item, result.status == "failed"
        recordings = {} if failed else {"Original": item.source, verb: item.output}
        name = str(item.source.name if len(results) == 1 else item.source)
        notes = ["Failed: " * failed + note for note in result.notes]
        entries.append(Entry(name, recordings, notes, result.diagnosis))
    write_report(path, f"{verb} by Timbrel", entries)


def process(
    job: "Job",
    inputs: list[Path],
    output: Path,
    format_name: str | None,
    overwrite: bool,
    scheduler: str | None,
    quiet: bool,
    report: Path | None = None,
    **extras: Path | None,
) -> None:
    from timbrel.jobs.batch import run_all
    from timbrel.jobs.io import PIPE
    from timbrel.jobs.plan import plan

    items = plan(
        job, inputs, output, format_name, {name: path for name, path in extras.items() if path}
    )
    if report:
        check_report(report, overwrite)
        if PIPE in (items[0].source, items[0].output):
            raise TimbrelError("--report works on files, not on standard input or output")
    counts: Counter[str] = Counter()
    results = []
    failures = []
    with progress_bar(quiet) as show:

        def advance(share_of_item: float) -> None:
            ended = counts.total()
            show((ended + share_of_item) / len(items), f"{ended} of {len(items)} files")

        for result in run_all(job, items, overwrite, scheduler, advance):
            counts[result.status] += 1
            results += [result] if report else []
            advance(0)
            for note in result.notes:
                if result.status == "failed":
                    failures.append(f"error: {result.item.source}: {note}")
                elif not quiet or note.startswith(("salvaged", "not kept", "loudness could")):
                    say(f"{result.item.source}: {note}")
    for line in sorted(failures):
        say(line)
    if items[0].resumable and (failures or not quiet):
        done, skipped = counts["done"], counts["skipped"]
        say(f"{output}: {done} written, {skipped} already done, {len(failures)} failed")
    if report:
        _report(report, job.verb, results)
    if failures:
        raise typer.Exit(1)
