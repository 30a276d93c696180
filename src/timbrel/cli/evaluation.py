"""The commands that score audio and models."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from timbrel.cli import options as o
from timbrel.cli.batch import check_report
from timbrel.cli.output import check_table, send_text, table_format
from timbrel.cli.terminal import progress_bar, say
from timbrel.errors import TimbrelError, explain

app = typer.Typer()


@app.command("eval")
def evaluate(
    outputs: Annotated[Path, Argument(help="A file or a folder to score.")],
    reference: Annotated[Path | None, Option(help="The originals, with the same names.")] = None,
    voice: Annotated[
        Path | None, Option(help="The wanted voice: a file, or a folder with the same names.")
    ] = None,
    words: Annotated[bool, Option("--words", help="Give the character error rate too.")] = False,
    recogniser: o.Recogniser = None,
    report: o.Report = None,
    format_name: o.TableFormat = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A file for the scores.")] = None,
    overwrite: o.Overwrite = False,
    salvage: o.Salvage = False,
    quiet: o.Quiet = False,
) -> None:
    """Score audio: by DNSMOS and Distill-MOS, against references, for its voice and its words.

    Example: timbrel eval vocoded/ --reference originals/ --format csv
    """
    from timbrel.evaluation import compare, perceptual, tables
    from timbrel.evaluation.measures import means

    check_table(output, overwrite)
    if report:
        check_report(report, overwrite)
    if reference and not perceptual.HAS_PESQ and not quiet:
        say('PESQ is left out; in Timbrel\'s folder, run: pip install ".[pesq]"')
    if not perceptual.HAS_MOS and not quiet:
        say('Distill-MOS is left out; in Timbrel\'s folder, run: pip install ".[mos]"')
    pairs, scores = compare.pairs(outputs, reference), {}
    voices = compare.pairs(outputs, voice)
    with progress_bar(quiet) as show:
        for done, (name, pair) in enumerate(pairs.items()):
            show(done / len(pairs), name)
            try:
                row = compare.score(*pair, salvage, say)
                if wanted := voices[name][1]:
                    row |= compare.voice_score(pair[0], wanted, salvage)
                if words:
                    row |= compare.words_score(*pair, recogniser, salvage)
                scores[name] = row
            except (TimbrelError, OSError) as error:
                say(f"error: {explain(error)}")
    if scores:
        send_text(tables.WRITERS[table_format(format_name, output)](scores), output)
    if report and scores:
        from timbrel.pictures.report import Entry, write_report

        roles = {"reference": 1, "output": 0}
        entries = [
            Entry(
                name, {role: path for role, place in roles.items() if (path := pairs[name][place])}
            )
            for name in scores
        ]
        write_report(report, "Scores", entries, scores | {"(mean)": means(list(scores.values()))})
    if len(scores) < len(pairs):
        raise typer.Exit(1)


@app.command()
def probe(
    data: Annotated[list[Path], Option(help="A corpus of several speakers. May be repeated.")],
    model: o.Model = None,
    steps: Annotated[int, Option(min=10, help="For which each classifier learns.")] = 500,
) -> None:
    """Measure how much of the speaker leaks into a converter's content.

    Example: timbrel probe --model cotatron --data my-corpus
    """
    from timbrel.training.probes import probe

    for name, value in probe.probe(model or "converter", data, steps).items():
        print(f"{name:16}{value:.3f}")
