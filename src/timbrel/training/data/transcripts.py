"""What is said in each file, for plain folders and LJSpeech, VCTK, LibriSpeech and LibriTTS."""

import re
from pathlib import Path

from timbrel.documents import read_text
from timbrel.errors import TimbrelError
from timbrel.training.data.metadata import read_metadata


def _read_librispeech(table: Path) -> dict[str, str]:
    rows = filter(None, map(str.split, read_text(table).splitlines()))
    return {name.casefold(): " ".join(words) for name, *words in rows}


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
        for folder, name, read in (
            (here, f"{stem.rpartition('-')[0]}.trans.txt", _read_librispeech),
            (here, "metadata.csv", read_metadata),
            (here.parent, "metadata.csv", read_metadata),
        ):
            if path := self._find(folder, name):
                if path not in self._tables:
                    self._tables[path] = read(path)
                if stem.casefold() not in self._tables[path]:
                    raise TimbrelError(f"{path} has no row that starts with {stem}")
                return self._tables[path][stem.casefold()]
        return None
