"""The commands that take faults out of speech, or put them in."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from timbrel.cli import options as o
from timbrel.cli.batch import process

app = typer.Typer()


@app.command()
def restore(
    inputs: o.Inputs,
    output: o.Output,
    strength: Annotated[float, Option(help="From 0, untouched, to 1, fully restored.")] = 1,
    report: o.Report = None,
    model: o.Model = None,
    threads: o.Threads = None,
    device: o.Device = "cpu",
    format_name: o.Format = None,
    overwrite: o.Overwrite = False,
    salvage: o.Salvage = False,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Remove noise, echo and distortion from speech, and rebuild what is missing.

    Example: timbrel restore old-tape.mp3 -o restored.flac
    """
    from timbrel.jobs.restoring import Restore

    job = Restore(strength=strength, model=model, threads=threads, device=device, salvage=salvage)
    process(job, inputs, output, format_name, overwrite, scheduler, quiet, report)


@app.command()
def transfer(
    inputs: o.Inputs,
    output: o.Output,
    like: Annotated[Path, Option(help="The recording whose sound to take.")],
    model: o.Model = None,
    threads: o.Threads = None,
    device: o.Device = "cpu",
    format_name: o.Format = None,
    overwrite: o.Overwrite = False,
    salvage: o.Salvage = False,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Give clean speech the filtering, distortion, room and noise of another recording.

    Example: timbrel transfer clean.wav --like old-tape.wav -o aged.wav
    """
    from timbrel.jobs.restoring import Age

    job = Age(like=str(like), model=model, threads=threads, device=device, salvage=salvage)
    process(job, inputs, output, format_name, overwrite, scheduler, quiet)


@app.command()
def degrade(
    inputs: o.Inputs,
    output: o.Output,
    fault: Annotated[
        list[str], Option(help="Such as room, hiss, horn or paper-clipped. May be repeated.")
    ],
    seed: Annotated[int, Option(min=0, help="Chooses each fault's kind and depth.")] = 0,
    threads: o.Threads = None,
    format_name: o.Format = None,
    overwrite: o.Overwrite = False,
    salvage: o.Salvage = False,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Damage speech with simulated faults, in the order given.

    Example: timbrel degrade clean.wav --fault room --fault hiss -o damaged.wav
    """
    from timbrel.jobs.restoring import Degrade

    job = Degrade(faults=tuple(fault), seed=seed, threads=threads, salvage=salvage)
    process(job, inputs, output, format_name, overwrite, scheduler, quiet)
