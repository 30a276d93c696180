"""Writing files and folders so that a failure never leaves a partial one under the final name."""

import os
import secrets
import shutil
import tempfile
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from timbrel.errors import TimbrelError

type PathLike = str | os.PathLike[str]
SPOOL_BYTES = 8 << 20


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


def find_files(
    folder: Path, wanted: Callable[[Path], bool], skip: Path | None = None
) -> list[Path]:
    """The wanted files under `folder`, in order, leaving out hidden ones and the folder `skip`."""
    found, seen = [], {skip.resolve()} if skip else set()

    def walk(here: Path) -> None:
        seen.add(here.resolve())
        for path in sorted(here.iterdir()):
            if path.name.startswith("."):
                continue
            if path.is_dir() and path.resolve() not in seen:  # links are followed, but only once
                walk(path)
            elif path.is_file() and wanted(path):
                found.append(path)

    walk(folder)
    return found


def refuse_existing(path: Path, overwrite: bool, remedy: str = "pass --overwrite") -> None:
    if path.is_dir():
        raise TimbrelError(f"{path} is a folder")
    if path.exists() and not overwrite:
        raise TimbrelError(f"{path} already exists; {remedy} to replace it")


def spool_beside(path: Path) -> IO[bytes]:
    """Scratch space that moves from memory to the output's own disk once it grows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return tempfile.SpooledTemporaryFile(SPOOL_BYTES, dir=str(path.parent))


def folded(path: Path) -> str:
    """Equal for names that some file systems take as the same."""
    return unicodedata.normalize("NFC", path.as_posix()).casefold()
