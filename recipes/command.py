"""The command line that every model's recipe shares."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from recipes.workshop import Workshop
from timbrel.errors import TimbrelError, explain
from timbrel.runtime.engine.workers import core_count


def run(rebuild: Callable[[Workshop, Namespace], None], parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="for the corpora, runs, models and scores")
    parser.add_argument("--copies", type=Path, help="local copies of the sources, at OWNER/NAME")
    parser.add_argument("--init", help="a model or run to go on from; by default, random weights")
    parser.add_argument("--name", help="of the folder for this attempt's stages")
    parser.add_argument("--threads", type=int, default=core_count())
    options = parser.parse_args()
    copies = options.copies or options.folder / "sources"
    copies.mkdir(parents=True, exist_ok=True)
    try:
        rebuild(Workshop(options.folder, copies, options.threads), options)
    except (TimbrelError, OSError) as error:
        sys.exit(f"error: {explain(error)}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command goes on from here.")
