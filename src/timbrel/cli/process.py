"""The commands that turn files into files."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from timbrel.cli import options as o
from timbrel.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from timbrel.jobs.kinds import Job

app = typer.Typer()


@app.command()
def restore(
    inputs: o.Inputs,
    output: o.Output,
    model: o.Model = None,
    threads: o.Threads = None,
    format_name: o.Format = None,
    overwrite: o.Overwrite = False,
    salvage: o.Salvage = False,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Remove noise, echo and distortion from speech, and rebuild what is missing.

    Example: timbrel restore old-tape.mp3 -o restored.flac
    """
    from timbrel.jobs.kinds import Restore

    job = Restore(model=model, threads=threads, salvage=salvage)
    _process(job, inputs, output, format_name, overwrite, scheduler, quiet)


@app.command()
def resynth(
    inputs: o.Inputs,
    output: o.Output,
    preset: o.Preset = None,
    quality: o.Quality = "balanced",
    model: o.Model = None,
    threads: o.Threads = None,
    format_name: o.Format = None,
    overwrite: o.Overwrite = False,
    salvage: o.Salvage = False,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Turn audio into a mel and back, in mono, to hear the vocoder.

    Example: timbrel resynth speech.wav -o again.wav
    """
    from timbrel.jobs.kinds import Resynthesise

    job = Resynthesise(
        model=model, quality=quality, preset=preset, threads=threads, salvage=salvage
    )
    _process(job, inputs, output, format_name, overwrite, scheduler, quiet)


@app.command()
def mel(
    inputs: o.Inputs,
    output: o.Output,
    preset: o.Preset = None,
    model: o.Model = None,
    threads: o.Threads = None,
    format_name: o.Format = None,
    overwrite: o.Overwrite = False,
    salvage: o.Salvage = False,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Write the mono log-mel of audio, in the convention of --preset or --model, or else vocos.

    Example: timbrel mel speech.wav -o speech.npz --preset vocos
    """
    from timbrel.jobs.kinds import MakeMel

    job = MakeMel(model=model, preset=preset, threads=threads, salvage=salvage)
    _process(job, inputs, output, format_name, overwrite, scheduler, quiet)


@app.command()
def vocode(
    inputs: o.Inputs,
    output: o.Output,
    preset: o.Preset = None,
    quality: o.Quality = "balanced",
    model: o.Model = None,
    threads: o.Threads = None,
    format_name: o.Format = None,
    overwrite: o.Overwrite = False,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Turn mel files into audio. A bare array needs --preset.

    Example: timbrel vocode tts-output.npy --preset vocos -o speech.wav
    """
    from timbrel.jobs.kinds import Vocode

    job = Vocode(model=model, quality=quality, preset=preset, threads=threads)
    _process(job, inputs, output, format_name, overwrite, scheduler, quiet)


def _process(
    job: "Job",
    inputs: list[Path],
    output: Path,
    format_name: str | None,
    overwrite: bool,
    scheduler: str | None,
    quiet: bool,
) -> None:
    from timbrel.jobs.batch import run_all
    from timbrel.jobs.plan import plan

    items = plan(job, inputs, output, format_name)
    counts: Counter[str] = Counter()
    failures = []
    with progress_bar(quiet) as show:

        def advance(share_of_item: float) -> None:
            ended = counts.total()
            show((ended + share_of_item) / len(items), f"{ended} of {len(items)} files")

        for result in run_all(job, items, overwrite, scheduler, advance):
            counts[result.status] += 1
            advance(0)
            for note in result.notes:
                if result.status == "failed":
                    failures.append(f"error: {result.item.source}: {note}")
                elif not quiet or note.startswith("salvaged"):
                    say(f"{result.item.source}: {note}")
    for line in sorted(failures):
        say(line)
    if items[0].resumable and (failures or not quiet):
        done, skipped = counts["done"], counts["skipped"]
        say(f"{output}: {done} written, {skipped} already done, {len(failures)} failed")
    if failures:
        raise typer.Exit(1)
