"""Who says what in each file, for plain folders and LJSpeech, VCTK, LibriSpeech and LibriTTS."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from timbrel.documents import read_text
from timbrel.errors import TimbrelError

_SPEAKER_IN_NAME = re.compile(
    r"(\d+)-\d+-\d{4}"  # LibriSpeech
    r"|(\d+)_\d+_\d{6}_\d{6}"  # LibriTTS
    r"|([ps]\d+)_\d{3}(?:_mic\d)?"  # VCTK
    r"|(LJ)\d{3}-\d{4}",  # LJSpeech
    re.IGNORECASE,
)


def speaker_of(path: Path, root: Path) -> str:
    """The speaker named in the file's name, or else the folder that holds the file."""
    if match := _SPEAKER_IN_NAME.fullmatch(path.stem):
        return next(filter(None, match.groups())).lower()
    return path.parent.relative_to(root).as_posix()


def is_second_microphone(path: Path) -> bool:
    """VCTK holds most takes twice."""
    return "_mic2" in path.stem and path.with_stem(path.stem.replace("_mic2", "_mic1")).exists()


def _cells(line: str) -> list[str]:
    """One row of a metadata.csv, split by whichever separator follows the file's name."""
    if not (separator := re.search(r"[|\t;,]", line)):
        return [line]
    if separator[0] != "|":
        return next(csv.reader([line], delimiter=separator[0]))
    # LJSpeech leaves its quotation marks bare, and a spreadsheet quotes the cells that hold them.
    return [
        cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', cell) else cell
        for cell in map(str.strip, line.split("|"))
    ]


def _rows(table: Path) -> Iterator[tuple[str, str]]:
    """LJSpeech's `name|text|normalised text`, or LibriSpeech's `name text`."""
    for line in filter(str.strip, read_text(table).splitlines()):
        name, *texts = _cells(line) if table.suffix.lower() == ".csv" else line.split(None, 1)
        if texts := [" ".join(text.split()) for text in texts[:2] if text.strip()]:
            yield re.sub(r"\.(wav|flac|mp3)$", "", name.strip().casefold()), texts[-1]


class Transcripts:
    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, Path]] = {}
        self._tables: dict[Path, dict[str, str]] = {}

    def _find(self, folder: Path, name: str) -> Path | None:
        """A file in any letter case."""
        if folder not in self._folders:
            paths = folder.iterdir() if folder.is_dir() else ()
            self._folders[folder] = {path.name.casefold(): path for path in paths}
        return self._folders[folder].get(name.casefold())

    def text_of(self, audio: Path) -> str | None:
        here, stem = audio.absolute().parent, audio.stem
        for folder, name in (
            (here, f"{stem}.normalized.txt"),  # LibriTTS
            (here, f"{stem}.txt"),
            (here.parent.parent / "txt" / here.name, re.sub(r"_mic\d$", "", stem) + ".txt"),  # VCTK
        ):
            if path := self._find(folder, name):
                return " ".join(read_text(path).split())
        for folder, name in (
            (here, f"{stem.rpartition('-')[0]}.trans.txt"),
            (here, "metadata.csv"),
            (here.parent, "metadata.csv"),
        ):
            if path := self._find(folder, name):
                if path not in self._tables:
                    self._tables[path] = dict(_rows(path))
                if stem.casefold() not in self._tables[path]:
                    raise TimbrelError(f"{path} has no row that starts with {stem}")
                return self._tables[path][stem.casefold()]
        return None
