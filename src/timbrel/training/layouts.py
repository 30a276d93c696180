"""Who says what in each file, for plain folders and LJSpeech, VCTK, LibriSpeech and LibriTTS."""

import re
from collections.abc import Iterator
from pathlib import Path

from timbrel.documents import read_text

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


def _rows(table: Path) -> Iterator[tuple[str, str]]:
    """LJSpeech's `name|text|normalised text`, or LibriSpeech's `name text`."""
    for line in read_text(table).splitlines():
        name, *texts = (
            line.split("|") if table.suffix.lower() == ".csv" else [*line.split(None, 1), ""]
        )
        if texts := [text for text in map(str.strip, texts) if text]:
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
                    self._tables[path] = {}  # so that an unreadable table is reported once
                    self._tables[path] = dict(_rows(path))
                return self._tables[path].get(stem.casefold())
        return None
