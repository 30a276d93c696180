"""Where a command's table goes, and in what format."""

from pathlib import Path

from timbrel.files import staged


def table_format(asked: str | None, output: Path | None) -> str:
    suffix = output.suffix.lower()[1:] if output else ""
    return asked or (suffix if suffix in ("csv", "json") else "table")


def send_text(text: str, output: Path | None) -> None:
    if output:
        with staged(output) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")
    else:
        print(text, end="")
