"""Scores as a table, JSON or CSV."""

import csv
import io
import json

from timbrel.errors import printable
from timbrel.evaluation.measures import Scores, means


def _rows(files: dict[str, Scores], digits: int, missing: str) -> list[list[str]]:
    mean = means(list(files.values()))
    return [["file", *mean]] + [
        [name, *(missing if value is None else f"{value:.{digits}f}" for value in scores.values())]
        for name, scores in [*files.items(), ("mean", mean)]
    ]


def as_table(files: dict[str, Scores]) -> str:
    rows = [[printable(name), *cells] for name, *cells in _rows(files, 3, "-")]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in rows)
    return "".join("  ".join(line) + "\n" for line in lines)


def as_json(files: dict[str, Scores]) -> str:
    return json.dumps({"files": files, "mean": means(list(files.values()))}, indent=2) + "\n"


def as_csv(files: dict[str, Scores]) -> str:
    text = io.StringIO()
    for name, *cells in _rows(files, 6, ""):
        formula = name.lstrip().startswith(tuple("=+-@")) or name[0].isspace()
        csv.writer(text, lineterminator="\n").writerow(["./" * formula + name, *cells])
    return text.getvalue()


WRITERS = {"table": as_table, "json": as_json, "csv": as_csv}
