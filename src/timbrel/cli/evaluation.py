"""The command that scores audio. It needs the `eval` extra."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from timbrel.cli import options as o
from timbrel.cli.terminal import progress_bar, say
from timbrel.errors import TimbrelError, explain
from timbrel.files import refuse_existing, staged

app = typer.Typer()


@app.command("eval")
def evaluate(
    outputs: Annotated[Path, Argument(help="A file or a folder to score.")],
    reference: Annotated[Path | None, Option(help="The originals, with the same names.")] = None,
    format_name: Annotated[
        Literal["table", "json", "csv"] | None,
        Option("--format", case_sensitive=False, show_default="by the suffix of -o, else table"),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A file for the scores.")] = None,
    overwrite: o.Overwrite = False,
    salvage: o.Salvage = False,
    quiet: o.Quiet = False,
) -> None:
    """Score audio: by DNSMOS, and against references by pitch, spectrum, PESQ and STOI.

    Example: timbrel eval vocoded/ --reference originals/ --format csv
    """
    from timbrel.evaluation import compare, listeners, tables

    if output:
        refuse_existing(output, overwrite)
    if reference and not listeners.HAS_PESQ and not quiet:
        say('PESQ is left out; in Timbrel\'s folder, run: pip install ".[pesq]"')
    pairs, scores = compare.pairs(outputs, reference), {}
    with progress_bar(quiet) as show:
        for done, (name, pair) in enumerate(pairs.items()):
            show(done / len(pairs), name)
            try:
                scores[name] = compare.score(*pair, salvage, say)
            except (TimbrelError, OSError) as error:
                say(f"error: {explain(error)}")
    if scores:
        kind = format_name or (output.suffix.lower()[1:] if output else "")
        text = tables.WRITERS.get(kind, tables.as_table)(scores)
        if output:
            with staged(output) as draft:
                draft.write_text(text, encoding="utf-8", errors="replace")
        else:
            print(text, end="")
    if len(scores) < len(pairs):
        raise typer.Exit(1)
