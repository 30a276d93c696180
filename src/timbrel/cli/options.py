"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Inputs = Annotated[list[Path], Argument(help="Files or folders, or - for standard input.")]
Output = Annotated[
    Path, Option("--output", "-o", help="A file; for several, a folder; - for standard output.")
]
NewFolder = Annotated[Path, Option("--output", "-o", help="A new or empty folder.")]
Model = Annotated[
    str | None, Option(metavar="NAME_OR_FOLDER", help="A shipped model's name, or a bundle.")
]
Threads = Annotated[int | None, Option(min=1, help="How many cores to use.", show_default="all")]
Device = Annotated[Literal["cpu", "cuda"], Option(help="Where the networks run.")]
Format = Annotated[
    str | None, Option("--format", help="The outputs' format.", show_default="lossless")
]
TableFormat = Annotated[
    Literal["table", "json", "csv"] | None,
    Option("--format", case_sensitive=False, show_default="by the suffix of -o, else table"),
]
Preset = Annotated[
    str | None,
    Option(metavar="NAME_OR_FILE", help="The mel convention: one of `timbrel presets`, or TOML."),
]
Stats = Annotated[
    str | None,
    Option(metavar="FILE|MEAN,DEVIATION", help="With which the preset's mels are standardised."),
]
Quality = Annotated[Literal["fast", "balanced", "best"], Option(help="Speed against fidelity.")]
Recogniser = Annotated[
    str | None,
    Option(
        "--whisper",
        metavar="NAME_OR_FOLDER",
        help="The Whisper model that transcribes.",
        show_default="openai/whisper-base",
    ),
]
Text = Annotated[
    str | None,
    Option(help="For Cotatron: what is said.", show_default="a .txt beside it, else Whisper"),
]
Report = Annotated[
    Path | None,
    Option(metavar="FILE.html", help="Also write a page of players, pictures and figures."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")]
Salvage = Annotated[bool, Option("--salvage", help="Process what can be read of a damaged file.")]
Track = Annotated[int, Option(min=1, help="Which of a file's sound tracks to take.")]
Rate = Annotated[
    int | None, Option(metavar="HZ", help="The output's rate. Missing treble is made up.")
]
Loudness = Annotated[
    float | None, Option(metavar="LUFS", help="Such as -16 for a podcast, or -23 for broadcast.")
]
TruePeak = Annotated[
    float | None, Option(metavar="DBTP", help="The most.", show_default="-1 with --loudness")
]
Level = Annotated[bool, Option("--level", help="Even out loud and quiet speakers.")]
Bits = Annotated[
    str | None, Option(metavar="16|24|32|float", help="The depth.", show_default="the input's")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on a Dask cluster that shares these folders.")
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only failures and losses.")]
