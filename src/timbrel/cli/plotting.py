"""The command that draws pictures. It needs the `plot` extra."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from timbrel.cli import options as o
from timbrel.errors import TimbrelError
from timbrel.files import access_of, refuse_existing, staged

app = typer.Typer()


@app.command()
def plot(
    inputs: Annotated[list[Path] | None, Argument(help="Files or folders of audio.")] = None,
    output: Annotated[
        Path, Option("--output", "-o", help="A .png, .jpg, .svg or .pdf file.")
    ] = Path("plot.png"),
    show: Annotated[
        Literal["spectrograms", "alignment", "stages", "aliasing"],
        Option(
            case_sensitive=False,
            help="alignment: Cotatron's, of one file. stages: the outputs of an Avocodo --model "
            "at each rate, for one file. aliasing: three ways to lower a sweep's rate.",
        ),
    ] = "spectrograms",
    text: o.Text = None,
    recogniser: o.Recogniser = None,
    model: o.Model = None,
    overwrite: o.Overwrite = False,
    salvage: o.Salvage = False,
    quiet: o.Quiet = False,
) -> None:
    """Draw spectrograms on a shared scale, with pitch; or what goes on inside a model.

    Example: timbrel plot old-tape.mp3 restored.flac -o before-and-after.png
    """
    from timbrel.audio.buffer import load
    from timbrel.audio.recognise import audio_in
    from timbrel.cli.terminal import say
    from timbrel.pictures import plots
    from timbrel.pictures.survey import survey, survey_file

    format_name = plots.checked_format(output.suffix)
    refuse_existing(output, overwrite)
    files = [path for place in inputs or () for path in audio_in(place)]
    least, most = {"spectrograms": (1, plots.MOST_PANELS), "aliasing": (0, 0)}.get(show, (1, 1))
    if not least <= len(files) <= most:
        count = most if least == most else f"{least} to {most}"
        raise TimbrelError(f"--show {show} takes {count} file(s), not {len(files)}")
    if show == "spectrograms":
        figure = plots.spectrograms([(str(path), survey_file(path, salvage)) for path in files])
    elif show == "alignment":
        from timbrel.runtime.conversion.alignment import alignment_of
        from timbrel.text.transcripts import text_beside

        said = text_beside(files[0]) if text is None else text
        audio = load(files[0], salvage=salvage)
        figure = plots.alignment(*alignment_of(audio, said, model or "cotatron", recogniser))
    else:
        from timbrel.training.probes import inspection

        if show == "stages":
            signals = inspection.generator_stages(
                load(files[0], salvage=salvage), model or "vocoder"
            )
        else:
            signals = inspection.downsampled_sweep()
        figure = plots.spectrograms([(name, survey(each, False)) for name, each in signals])
    with staged(output, overwrite, access_of(*files)) as draft:
        draft.write_bytes(plots.encoded(figure, format_name))
    if not quiet:
        say(f"{output}: written")
