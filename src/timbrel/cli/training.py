"""The commands that make models. They need the `train` extra."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from timbrel.cli import options as o
from timbrel.cli.terminal import progress_bar, say
from timbrel.cli.vocoding import chosen_convention
from timbrel.errors import TimbrelError

app = typer.Typer()


@app.command()
def corpus(
    inputs: Annotated[list[Path], Argument(help="Folders or files of audio.")],
    output: o.NewFolder,
    mels: Annotated[
        Path | None, Option(help="A folder of predicted mels, named as the audio is.")
    ] = None,
    preset: o.Preset = None,
    stats: o.Stats = None,
    salvage: o.Salvage = False,
    threads: o.Threads = None,
    quiet: o.Quiet = False,
) -> None:
    """Prepare audio for training. Files that cannot be used are reported and skipped.

    Example: timbrel corpus recordings/ -o my-corpus
    """
    from timbrel.runtime.engine.workers import core_count
    from timbrel.training.data.prepare import prepare_corpus

    with progress_bar(quiet) as show:

        def on_file(path: Path, problem: str | None, share_done: float) -> None:
            show(share_done, "preparing")
            if problem:
                say(f"{path}: {problem}")

        spec = chosen_convention(preset, stats)
        index = prepare_corpus(
            inputs, output, threads or core_count(), mels, spec, salvage, on_file
        )
    if not quiet:
        speakers = len({clip.speaker for clip in index.clips})
        say(f"{output}: {len(index.clips)} clips, {index.hours:.2f} hours, {speakers} speaker(s)")


@app.command()
def train(
    recipe: Annotated[str, Argument(help="A built-in recipe's name, or a TOML file.")],
    data: Annotated[list[Path], Option(help="A corpus of speech. May be repeated.")],
    output: Annotated[Path, Option("--output", "-o", help="The run's folder, new or resumed.")],
    noise: Annotated[list[Path] | None, Option(help="A corpus of noise, for a restorer.")] = None,
    rooms: Annotated[
        list[Path] | None, Option(help="A corpus of impulse responses, for a restorer.")
    ] = None,
    validation: Annotated[
        list[Path] | None, Option(help="A corpus to validate on.", show_default="1 clip in 50")
    ] = None,
    clean: Annotated[
        list[Path] | None, Option(help="A corpus of clean speech, for dual learning.")
    ] = None,
    steps: Annotated[int | None, Option(min=1, help="Stop at this many steps in all.")] = None,
    minutes: Annotated[
        float | None, Option(min=0.001, help="Fit the schedule to this much time in all.")
    ] = None,
    init: Annotated[str | None, Option(metavar="MODEL", help="Start from a model or run.")] = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    precision: Literal["auto", "bf16", "fp32"] = "auto",
    threads: o.Threads = None,
    loaders: Annotated[int | None, Option(min=0, help="Processes that make batches.")] = None,
    compiled: Annotated[bool, Option("--compile", help="Use torch.compile.")] = False,
    save_every: Annotated[float, Option(min=0, help="Seconds between checkpoints.")] = 300,
    quiet: o.Quiet = False,
) -> None:
    """Train a model. The same command goes on from the last checkpoint.

    Example: timbrel train vocoder --data my-corpus -o my-run --init vocoder --minutes 30
    """
    from timbrel.training.engine import loop
    from timbrel.training.engine.hardware import Hardware
    from timbrel.training.recipe import load_recipe

    with progress_bar(quiet) as show:

        def on_report(report: loop.Report) -> None:
            show(report.spent, f"step {report.step}")
            if report.held_out and not quiet:
                losses = ", ".join(f"{name} {value:.4f}" for name, value in report.losses.items())
                say(f"step {report.step}, held out: {losses}")

        loop.train(
            load_recipe(recipe),
            data,
            output,
            noise=noise or (),
            rooms=rooms or (),
            validation=validation or (),
            clean=clean or (),
            init=init,
            budget=loop.Budget(steps, minutes),
            hardware=Hardware(device, precision, threads, loaders, compiled),
            save_every_s=save_every,
            on_report=on_report,
            on_note=say,
        )


@app.command()
def adapt(
    inputs: Annotated[list[Path], Argument(help="Folders or files of the damaged recordings.")],
    output: o.NewFolder,
    minutes: Annotated[float, Option(min=0.001, help="How long to learn for.")] = 20,
    clean: Annotated[
        Path | None, Option(help="A folder of any clean speech.", show_default="Timbrel's own")
    ] = None,
    model: o.Model = None,
    salvage: o.Salvage = False,
    threads: o.Threads = None,
    quiet: o.Quiet = False,
) -> None:
    """Teach the restorer the faults of an archive, from its damaged recordings alone.

    Example: timbrel adapt my-archive/ -o my-model --minutes 20
    """
    from timbrel import adaptation

    try:
        with progress_bar(quiet) as show:
            result = adaptation.adapt(
                inputs,
                output,
                minutes,
                clean=clean,
                model=model or "restorer",
                threads=threads,
                salvage=salvage,
                on_progress=show,
                on_problem=lambda path, problem: say(f"{path}: {problem}"),
            )
    except KeyboardInterrupt:
        if (work := adaptation.work_folder(output)).exists():
            say(f"stopped; the same command goes on from {work}")
        raise
    if not (quiet and result.improved):
        say(f"{output}: {result}")


@app.command()
def export(
    run: Annotated[str, Argument(help="A run's folder; with --standalone, a vocoder.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="A new folder; with --standalone, a file.")
    ] = None,
    blend: Annotated[
        str | None, Option(help="Average its weights with those of the model that it began from.")
    ] = None,
    standalone: Annotated[
        bool, Option("--standalone", help="One ONNX file, mel in and samples out.")
    ] = False,
    preset: o.Preset = None,
    stats: o.Stats = None,
    quality: Annotated[Literal["fast", "balanced"], Option(help="With --standalone.")] = "balanced",
) -> None:
    """Make a model that --model can use from a run, or a vocoder that runs without Timbrel.

    Example: timbrel export my-run -o my-model
    """
    from timbrel.training.export.export import export_run
    from timbrel.training.export.standalone import export_standalone

    if standalone and not blend:
        say(str(export_standalone(run, chosen_convention(preset, stats), quality, output)))
    elif standalone or preset or stats:
        raise TimbrelError("--preset and --stats go with --standalone, and --blend without it")
    elif output is None:
        raise TimbrelError("name the model's new folder with -o")
    else:
        export_run(Path(run), output, blend)


@app.command()
def pack(
    source: Annotated[Path, Argument(help="A corpus or a run.")],
    output: o.NewFolder,
    megabytes: Annotated[float, Option(min=0.01, max=4000, help="For a corpus: its size.")] = 30,
) -> None:
    """Make a corpus or a run's weights small, in files of 15 MB, to move to another machine.

    Example: timbrel pack my-corpus -o packed
    """
    from timbrel.training import packing

    say(f"{output}: {packing.pack(source, output, megabytes)}")


@app.command()
def unpack(
    source: Annotated[Path, Argument(help="A folder from `timbrel pack`.")], output: o.NewFolder
) -> None:
    """Make a corpus or a run again from its packed parts.

    Example: timbrel unpack packed -o my-corpus
    """
    from timbrel.training import packing

    packing.unpack(source, output)


@app.command("import")
def import_(
    checkpoint: Annotated[Path, Argument(help="A HiFi-GAN V1, V2 or V3 generator checkpoint.")],
    output: o.NewFolder,
    config: Annotated[Path | None, Option(show_default="config.json beside it")] = None,
) -> None:
    """Make a model that --model can use from a HiFi-GAN checkpoint.

    Example: timbrel import g_02500000 --config config.json -o my-hifigan
    """
    from timbrel.training.export.hifigan import import_hifigan

    import_hifigan(checkpoint, config, output)
