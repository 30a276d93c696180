"""Writing files and folders so that a failure never leaves a partial one under the final name."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from timbrel.errors import TimbrelError

PathLike = str | os.PathLike[str]


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a hidden name beside `path`, and move what was written there into place on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".timbrel-{secrets.token_hex(6)}.part")
    try:
        yield draft
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


@contextmanager
def staged_folder(path: Path) -> Iterator[Path]:
    """Like `staged`, for a folder that must be new or empty."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise TimbrelError(f"{path}: already exists; choose a new or empty folder")
    with staged(path.resolve()) as draft:
        draft.mkdir()
        yield draft
        if path.exists():
            path.rmdir()


def find_files(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """Every file under `folder` with one of the suffixes, in any letter case, but hidden ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    )
