"""A metadata.csv: each file's name and its transcript, as LJSpeech or a spreadsheet writes them."""

import csv
import io
import re
from difflib import SequenceMatcher
from pathlib import Path

from timbrel.documents import read_text
from timbrel.errors import TimbrelError

type Rows = list[list[str]]

_SEPARATOR = re.compile(r"[|\t;,]")
# The headings of a column of transcripts, the best first.
_HEADINGS = (
    "normalizedtext",
    "normalisedtext",
    "normalizedtranscription",
    "text",
    "transcript",
    "transcription",
    "sentence",
)
_AUDIO_SUFFIX = re.compile(r"\.(wav|flac|mp3|ogg|opus|m4a|aiff?)$")
# LJSpeech leaves its quotation marks bare, and a spreadsheet quotes the cells that hold them.
_BARRED_CELL = re.compile(r' *(?:"((?:[^"|]|"")*)" *|([^|\n]*))(\||\n|\Z)')


def _stem(name: str) -> str:
    return _AUDIO_SUFFIX.sub("", re.split(r"[/\\]", name.strip().casefold())[-1])


def _rows(text: str) -> tuple[Rows, str]:
    """The rows of more than one cell, and the separator that most often ends a line's first."""
    firsts = [match[0] for line in text.split("\n") if (match := _SEPARATOR.search(line))]
    separator = max("|\t;,", key=firsts.count)
    rows: Rows = [[]]
    if separator == "|":
        for quoted, bare, end in _BARRED_CELL.findall(text):
            rows[-1].append(quoted.replace('""', '"') or bare)
            rows += [] if end == "|" else [[]]
    else:
        rows = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
    return [row for row in rows if any(map(str.strip, row[1:]))], separator


def _headed(rows: Rows) -> tuple[int, int] | None:
    """The row that heads the table, and the column that it names for the transcripts."""
    for place, row in enumerate(rows[:3]):
        names = [re.sub(r"[\W_]", "", cell.casefold()) for cell in row]
        if heading := next((each for each in _HEADINGS if each in names), None):
            return place, names.index(heading)
    return None


def _column(rows: Rows, index: int) -> list[str]:
    return [row[index].strip() if index < len(row) else "" for row in rows]


def _prose_columns(rows: Rows, table: Path) -> list[int]:
    """Without headings: the longest text, and any that are the same text normalised."""
    columns = {index: _column(rows, index) for index in range(1, max(map(len, rows)))}
    sizes = {index: sum(map(str.isalpha, "".join(each))) for index, each in columns.items()}
    longest = max(sizes, key=sizes.__getitem__)

    def repeats_longest(index: int) -> bool:
        pairs = [pair for pair in zip(columns[index], columns[longest], strict=True) if all(pair)]
        ratios = [SequenceMatcher(None, a.lower(), b.lower(), False).ratio() for a, b in pairs[:20]]
        return sum(ratios) > 0.5 * len(ratios)

    alike = [index for index in columns if index == longest or repeats_longest(index)]
    if any(sizes[index] > 0.6 * sizes[longest] for index in columns.keys() - alike):
        raise TimbrelError(f"{table}: which column is the transcript? Head it `text`")
    return alike


def read_metadata(table: Path) -> dict[str, str]:
    """Each transcript, by its file's stem in lower case."""
    try:
        rows, separator = _rows(read_text(table))
    except csv.Error as error:
        raise TimbrelError(f"{table}: {error}") from None
    if not rows:
        return {}
    top, named = _headed(rows) or (0, None)
    width = min(map(len, rows)) if named is None else len(rows[top])
    rows = rows[top:]
    if separator in ",;" and any(any(row[width:]) for row in rows):  # typed without quotes
        if (named or 1) != width - 1:
            raise TimbrelError(f"{table}: its rows differ in length; quote the transcripts")
        rows = [
            [*row[: width - 1], f"{separator} ".join(filter(None, row[width - 1 :]))]
            for row in rows
        ]
    columns = _prose_columns(rows, table) if named is None else [named]
    files = (i for i in range(width) if _AUDIO_SUFFIX.search(_column(rows, i)[-1].casefold()))
    texts = zip(*(_column(rows, index) for index in reversed(columns)), strict=True)
    return {
        _stem(name): " ".join(next(filter(None, options)).split())
        for name, options in zip(_column(rows, next(files, 0)), texts, strict=True)
        if any(options)
    }
