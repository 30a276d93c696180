"""The commands that take faults out of speech, or put them in."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from timbrel.cli import options as o
from timbrel.cli.batch import process
from timbrel.cli.output import check_table, send_text, table_format
from timbrel.cli.terminal import progress_bar, say

app = typer.Typer()


@app.command()
def restore(
    inputs: o.Inputs,
    output: o.Output,
    strength: Annotated[float, Option(help="From 0, untouched, to 1, fully restored.")] = 1,
    isolate: Annotated[
        bool, Option("--isolate", help="Keep only speech: remove music too.")
    ] = False,
    conservative: Annotated[
        bool, Option("--conservative", help="Only take away; synthesise nothing.")
    ] = False,
    fix: Annotated[
        list[str] | None,
        Option(help="Only these repairs: hum, whistle, clicks, clipping, noise, polarity."),
    ] = None,
    rate: o.Rate = None,
    loudness: o.Loudness = None,
    true_peak: o.TruePeak = None,
    level: o.Level = False,
    bits: o.Bits = None,
    skip: Annotated[
        list[str] | None,
        Option(
            metavar="RANGE", help="Leave this as it is: 41:10-43:00, or an Audacity label file."
        ),
    ] = None,
    preview: Annotated[
        str | None, Option(metavar="RANGE", help="Restore and write only this: 12:30-13:00.")
    ] = None,
    removed: Annotated[Path | None, Option(help="Also write the input less the result.")] = None,
    log: Annotated[
        Path | None, Option(metavar="FILE.json", help="Also write a record of what was done.")
    ] = None,
    labels: Annotated[
        Path | None,
        Option(metavar="FILE.txt", help="Also write Audacity labels where speech was made anew."),
    ] = None,
    report: o.Report = None,
    model: o.Model = None,
    threads: o.Threads = None,
    device: o.Device = "cpu",
    format_name: o.Format = None,
    overwrite: o.Overwrite = False,
    salvage: o.Salvage = False,
    track: o.Track = 1,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Remove noise, echo and distortion from speech, and rebuild what is missing. Music is kept.

    Example: timbrel restore old-tape.mp3 -o restored.flac
    """
    from timbrel.jobs.api import restore_job

    job = restore_job(
        strength=strength,
        isolate=isolate,
        conservative=conservative,
        fix=fix,
        rate=rate,
        loudness=loudness,
        true_peak=true_peak,
        level=level,
        bits=bits,
        skip=skip or (),
        preview=preview,
        model=model,
        threads=threads,
        device=device,
        salvage=salvage,
        track=track,
    )
    extras = {"removed": removed, "log": log, "labels": labels}
    process(job, inputs, output, format_name, overwrite, scheduler, quiet, report, **extras)


@app.command()
def inspect(
    inputs: o.Inputs,
    format_name: o.TableFormat = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A file for the table.")] = None,
    threads: o.Threads = None,
    overwrite: o.Overwrite = False,
    salvage: o.Salvage = False,
    track: o.Track = 1,
    quiet: o.Quiet = False,
) -> None:
    """Measure recordings' noise, hum, clicks, clipping, bandwidth and music. Changes nothing.

    Example: timbrel inspect tapes/ --format csv
    """
    from timbrel.jobs.inspecting import audio_files, inspect_all
    from timbrel.runtime.diagnostics.writers import written

    files, found = audio_files(inputs), {}
    check_table(output, overwrite)
    with (
        progress_bar(quiet) as show,
        closing(inspect_all(files, salvage, track, threads)) as results,
    ):
        for done, (path, (diagnosis, notes)) in enumerate(zip(files, results, strict=True), 1):
            show(done / len(files), f"{done} of {len(files)} files")
            for note in notes:
                say(f"{'' if diagnosis else 'error: '}{path}: {note}")
            if diagnosis:
                found[str(path)] = diagnosis
    if found:
        send_text(written(found, table_format(format_name, output)), output)
    if len(found) < len(files):
        raise typer.Exit(1)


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
    track: o.Track = 1,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Give clean speech the filtering, distortion, room and noise of another recording.

    Example: timbrel transfer clean.wav --like old-tape.wav -o aged.wav
    """
    from timbrel.jobs.restoring import Age

    job = Age(
        like=str(like), model=model, threads=threads, device=device, salvage=salvage, track=track
    )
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
    track: o.Track = 1,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Damage speech with simulated faults, in the order given.

    Example: timbrel degrade clean.wav --fault room --fault hiss -o damaged.wav
    """
    from timbrel.jobs.restoring import Degrade

    job = Degrade(faults=tuple(fault), seed=seed, threads=threads, salvage=salvage, track=track)
    process(job, inputs, output, format_name, overwrite, scheduler, quiet)
