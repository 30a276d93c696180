"""The transcript that lies beside a recording."""

from pathlib import Path

from timbrel.documents import read_text


def text_beside(audio: Path) -> str | None:
    found = filter(Path.is_file, map(audio.with_suffix, (".txt", ".TXT", ".Txt")))
    return next(map(read_text, found), None)
