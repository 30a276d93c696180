"""Home recordings in 59 languages. One speaker in twenty is held out."""

import csv
from collections.abc import Iterator
from pathlib import Path

from recipes.corpora.sources import Source, one_in
from recipes.workshop import Workshop
from timbrel.training.data.prepare import Entry

COMMON_VOICE = Source(
    "omnilingo/rsample-100-cv-corpus-6.1-2020-12-11",
    "6785f863fec9770151abfe50a5e3e3787fd20ba2",
    "CC0",
    "Mozilla Common Voice 6.1",
)


def transcripts(copies: Path, language: str) -> list[dict[str, str]]:
    with (COMMON_VOICE.folder(copies) / language / "validated.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def _speakers(copies: Path, held_out: bool) -> Iterator[Entry]:
    """Each speaker's longest sentence."""
    longest: dict[str, Path] = {}
    for table in sorted(COMMON_VOICE.folder(copies).glob("*/validated.tsv")):
        for row in sorted(transcripts(copies, table.parent.name), key=lambda r: len(r["sentence"])):
            longest[row["client_id"][:12]] = table.parent / "clips" / row["path"]
    for speaker, path in sorted(longest.items()):
        if one_in(20, speaker) == held_out:
            yield Entry(path, speaker)


def train(shop: Workshop) -> Iterator[Entry]:
    return _speakers(shop.copies, held_out=False)


def held_out(shop: Workshop) -> Iterator[Entry]:
    return _speakers(shop.copies, held_out=True)
