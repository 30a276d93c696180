"""Where a command's table goes, and in what format."""

from pathlib import Path

from timbrel.errors import TimbrelError
from timbrel.files import refuse_existing, staged


def table_format(asked: str | None, output: Path | None) -> str:
    suffix = output.suffix.lower()[1:] if output else ""
    return asked or (suffix if suffix in ("csv", "json") else "table")


def check_table(output: Path | None, overwrite: bool) -> None:
    from timbrel.audio.recognise import is_audio

    if output:
        if output.is_file() and is_audio(output):
            raise TimbrelError(f"{output} is a recording; -o names a file for the table")
        refuse_existing(output, overwrite)


def send_text(text: str, output: Path | None) -> None:
    if output:
        with staged(output) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")
    else:
        print(text, end="")
