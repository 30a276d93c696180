"""The commands that turn audio into mels, and mels into audio."""

import typer

from timbrel.cli import options as o
from timbrel.cli.batch import process

app = typer.Typer()


@app.command()
def resynth(
    inputs: o.Inputs,
    output: o.Output,
    preset: o.Preset = None,
    quality: o.Quality = "balanced",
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
    """Turn audio into a mel and back, in mono, to hear the vocoder.

    Example: timbrel resynth speech.wav -o again.wav
    """
    from timbrel.jobs.vocoding import Resynthesise

    job = Resynthesise(
        model=model,
        quality=quality,
        preset=preset,
        threads=threads,
        device=device,
        salvage=salvage,
        track=track,
    )
    process(job, inputs, output, format_name, overwrite, scheduler, quiet)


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
    track: o.Track = 1,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Write the mono log-mel of audio, in the convention of --preset or --model, or else vocos.

    Example: timbrel mel speech.wav -o speech.npz --preset vocos
    """
    from timbrel.jobs.vocoding import MakeMel

    job = MakeMel(model=model, preset=preset, threads=threads, salvage=salvage, track=track)
    process(job, inputs, output, format_name, overwrite, scheduler, quiet)


@app.command()
def vocode(
    inputs: o.Inputs,
    output: o.Output,
    preset: o.Preset = None,
    quality: o.Quality = "balanced",
    model: o.Model = None,
    threads: o.Threads = None,
    device: o.Device = "cpu",
    format_name: o.Format = None,
    overwrite: o.Overwrite = False,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Turn mel files into audio. A bare array needs --preset.

    Example: timbrel vocode tts-output.npy --preset vocos -o speech.wav
    """
    from timbrel.jobs.vocoding import Vocode

    job = Vocode(model=model, quality=quality, preset=preset, threads=threads, device=device)
    process(job, inputs, output, format_name, overwrite, scheduler, quiet)
