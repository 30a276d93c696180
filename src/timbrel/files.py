"""Writing files and folders so that a failure never leaves a partial one under the final name."""

import os
import secrets
import shutil
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from io import BufferedReader
from operator import and_
from pathlib import Path
from typing import IO, NamedTuple

from timbrel.errors import TimbrelError

type PathLike = str | os.PathLike[str]
SPOOL_BYTES = 8 << 20


class Access(NamedTuple):
    """Who may read a file, and so at most what is made from it."""

    mode: int = 0o666
    group: int | None = None


def access_of(*paths: Path) -> Access:
    found = [path.stat() for path in paths]
    readers = reduce(and_, (each.st_mode for each in found), 0o044)
    groups = {each.st_gid for each in found}
    return Access(0o600 | readers | readers >> 1, groups.pop() if len(groups) == 1 else None)


def _create(path: Path, access: Access) -> None:
    path.touch(access.mode, exist_ok=False)
    if not access.mode & 0o004 and (made := path.stat()).st_gid != access.group:
        path.chmod(made.st_mode & 0o700)


def _version(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        found = path.lstat()
        return found.st_ino, found.st_mtime_ns
    return None


@contextmanager
def staged(path: Path, overwrite: bool = True, access: Access | None = None) -> Iterator[Path]:
    """Yield a hidden name beside `path`, and move what was written there into place on success.

    With `access` the draft is a file, and it is an error if another program writes `path` first.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".timbrel-{secrets.token_hex(6)}.part")
    before = _version(path) if overwrite else None
    try:
        if access:
            old = access_of(path).mode if path.is_file() else 0o666
            _create(draft, access._replace(mode=access.mode & old))
        yield draft
        try:
            if access and not before:
                path.touch(0o600, exist_ok=False)  # only one program can claim the name
            elif access and _version(path) != before:
                raise FileExistsError
        except FileExistsError:
            raise TimbrelError(f"another program wrote {path.name} meanwhile") from None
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
    """The wanted files under `folder`, in order, leaving out hidden ones and the folder `skip`.

    Dead links and closed folders are among them, so that they are reported and not passed over.
    """
    found, seen = [], {skip.resolve()} if skip else set()

    def walk(here: Path) -> None:
        seen.add(here.resolve())
        for path in sorted(here.iterdir()):
            if path.name.startswith("."):
                continue
            if path.is_dir() and path.resolve() not in seen:  # links are followed, but only once
                if os.access(path, os.R_OK | os.X_OK):
                    walk(path)
                else:
                    found.append(path)
            elif (path.is_file() or not path.exists()) and wanted(path):
                found.append(path)

    walk(folder)
    return found


def refuse_existing(path: Path, overwrite: bool, remedy: str = "pass --overwrite") -> None:
    if path.is_dir():
        raise TimbrelError(f"{path} is a folder")
    if path.exists() and not path.is_file():
        raise TimbrelError(f"{path} is a pipe or a device; `-o -` writes to standard output")
    if path.exists() and not overwrite:
        raise TimbrelError(f"{path} already exists; {remedy} to replace it")


def refuse_originals(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """No option lets a command replace what it reads, under any name."""

    def identities(paths: Iterable[Path]) -> dict[tuple[int, int], Path]:
        found = ((path.stat(), path) for path in paths if path.is_file())
        return {(each.st_dev, each.st_ino): path for each, path in found}

    if existing := identities(outputs):
        for identity in identities(inputs).keys() & existing.keys():
            raise TimbrelError(
                f"{existing[identity]} is an input, and is never replaced; choose another -o"
            )


def open_regular(path: Path) -> BufferedReader:
    """A named pipe can be read only once, and opening one may wait for ever."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise TimbrelError("a pipe or a device; send it to standard input, and name `-`")
    if path.is_symlink() and not path.exists():
        raise TimbrelError(f"a link to {path.readlink()}, which does not exist")
    return path.open("rb")


def spool_beside(path: Path) -> IO[bytes]:
    """Scratch space that moves from memory to the output's own disk once it grows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return tempfile.SpooledTemporaryFile(SPOOL_BYTES, dir=str(path.parent))


def folded(path: Path) -> str:
    """Equal for names that some file systems take as the same."""
    return unicodedata.normalize("NFC", path.as_posix()).casefold()
