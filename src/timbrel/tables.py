"""Rows of text as an aligned table or as CSV. Each row starts with a file's name."""

import csv
import io
from collections.abc import Sequence

from timbrel.errors import printable

type Rows = Sequence[Sequence[str]]


def aligned(rows: Rows) -> str:
    rows = [[printable(name), *(cell or "-" for cell in cells)] for name, *cells in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in rows)
    return "".join("  ".join(line) + "\n" for line in lines)


def comma_separated(rows: Rows) -> str:
    text = io.StringIO()
    for name, *cells in rows:
        formula = name.lstrip().startswith(tuple("=+-@")) or name[0].isspace()
        csv.writer(text, lineterminator="\n").writerow(["./" * formula + name, *cells])
    return text.getvalue()
