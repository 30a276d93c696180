"""The commands that turn audio into mels, and mels into audio."""

from typing import TYPE_CHECKING, Annotated

import typer

from timbrel.cli import options as o
from timbrel.cli.batch import process
from timbrel.errors import TimbrelError

if TYPE_CHECKING:
    from timbrel.dsp.melspec import MelSpec

app = typer.Typer()


def chosen_convention(preset: str | None, stats: str | None) -> "MelSpec | None":
    from timbrel.dsp.conventions import convention, mel_spec

    if preset is None and stats is not None:
        raise TimbrelError("--stats needs --preset")
    if preset is None:
        return None
    return mel_spec(preset) if stats is None else convention(preset, stats)


@app.command()
def resynth(
    inputs: o.Inputs,
    output: o.Output,
    preset: o.Preset = None,
    stats: o.Stats = None,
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
        preset=chosen_convention(preset, stats),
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
    stats: o.Stats = None,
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

    job = MakeMel(
        model=model,
        preset=chosen_convention(preset, stats),
        threads=threads,
        salvage=salvage,
        track=track,
    )
    process(job, inputs, output, format_name, overwrite, scheduler, quiet)


@app.command()
def vocode(
    inputs: o.Inputs,
    output: o.Output,
    preset: o.Preset = None,
    stats: o.Stats = None,
    check: Annotated[bool, typer.Option(help="Refuse a mel that does not fit --preset.")] = True,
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

    job = Vocode(
        model=model,
        quality=quality,
        check=check,
        preset=chosen_convention(preset, stats),
        threads=threads,
        device=device,
    )
    process(job, inputs, output, format_name, overwrite, scheduler, quiet)


@app.command()
def presets() -> None:
    """List the mel conventions: each name, the systems that use it, and its numbers.

    Example: timbrel presets
    """
    from timbrel.dsp.conventions import SYSTEMS, names_of, numbers_of
    from timbrel.dsp.melspec import PRESETS

    for name, spec in PRESETS.items():
        print(f"{' = '.join(names_of(name))}: {SYSTEMS[name]}\n    {numbers_of(spec)}")
