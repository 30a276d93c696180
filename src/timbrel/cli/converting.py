"""The command that converts voices."""

from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand

from timbrel.cli import options as o
from timbrel.cli.batch import process
from timbrel.errors import TimbrelError

app = typer.Typer()


class _SeveralVoices(TyperCommand):
    """Once an input has been named, all the files after --voice are the voice, as from `*.wav`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        valued = {
            name for each in self.params if not getattr(each, "is_flag", True) for name in each.opts
        }
        spelt: list[str] = []
        has_input = False
        for word in args:
            bare = (word == "-" or not word.startswith("-")) and valued.isdisjoint(spelt[-1:])
            if bare and has_input and spelt[-2:-1] == ["--voice"]:
                spelt.append("--voice")
            has_input |= bare
            spelt.append(word)
        return super().parse_args(ctx, spelt)


@app.command(cls=_SeveralVoices)
def convert(
    inputs: o.Inputs,
    output: o.Output,
    voice: Annotated[
        list[str],
        Option(metavar="AUDIO_OR_NAME", help="Files, a folder, or one of `timbrel voices`."),
    ],
    text: o.Text = None,
    pitch: Annotated[float, Option(metavar="SEMITONES", help="Raise or lower the result.")] = 0,
    keep_pitch: Annotated[
        bool, Option("--keep-pitch", help="Do not move the pitch to the voice's range.")
    ] = False,
    live: Annotated[
        bool, Option("--live", help="Convert speech as it comes, as from a microphone.")
    ] = False,
    rate: o.Rate = None,
    loudness: o.Loudness = None,
    true_peak: o.TruePeak = None,
    level: o.Level = False,
    bits: o.Bits = None,
    recogniser: o.Recogniser = None,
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
    """Say the same words in another voice. Use only voices whose owners agree.

    Example: timbrel convert speech.wav --voice someone.wav -o converted.wav
    """
    from timbrel.audio.mastering import Finish
    from timbrel.jobs.converting import Convert

    if text is not None and (len(inputs) > 1 or inputs[0].is_dir()):
        raise TimbrelError("--text is for one file; for several, put a .txt beside each")
    job = Convert(
        voices=tuple(voice),
        text=text,
        pitch=pitch,
        keep_pitch=keep_pitch,
        rate=rate,
        live=live,
        finish=Finish(loudness, true_peak, level),
        bits=bits and bits.lower(),
        recogniser=recogniser,
        model=model,
        threads=threads,
        device=device,
        salvage=salvage,
        track=track,
    )
    process(job, inputs, output, format_name, overwrite, scheduler, quiet)
