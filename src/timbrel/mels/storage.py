"""Mel files: NumPy's .npz with the convention beside the values, or a bare .npy."""

import json
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np
from pydantic import BaseModel

from timbrel.documents import check_format, validate
from timbrel.dsp.melspec import MelSpec
from timbrel.errors import TimbrelError
from timbrel.files import Access, open_regular, spool_beside, staged

FORMAT = 2
MEL_SUFFIXES = frozenset({".npz", ".npy"})


class Header(BaseModel):
    format: int = FORMAT
    convention: MelSpec
    samples: int | None = None  # the length of the audio, at the convention's rate
    comment: str = ""


def write_mel(
    path: Path,
    frames: Iterable[np.ndarray],
    header: Header,
    overwrite: bool = True,
    access: Access | None = None,
) -> None:
    """Write (frames, bands) blocks as one (bands, frames) array. The header is read last."""
    if path.suffix.lower() not in MEL_SUFFIXES:
        raise TimbrelError(f"a mel is saved as .npz, or as a bare .npy, not {path.suffix!r}")
    with spool_beside(path) as spool, staged(path, overwrite, access) as draft:
        count = sum(spool.write(block.astype("<f4").tobytes()) for block in frames) // 4
        bands = header.convention.bands
        layout = {"descr": "<f4", "fortran_order": True, "shape": (bands, count // bands)}

        def write_values(file: IO[bytes]) -> None:
            np.lib.format.write_array_header_1_0(file, layout)
            spool.seek(0)
            shutil.copyfileobj(spool, file)

        if path.suffix.lower() == ".npy":
            with draft.open("wb") as bare:
                return write_values(bare)
        with zipfile.ZipFile(draft, "w") as archive:
            with archive.open(zipfile.ZipInfo("mel.npy"), "w", force_zip64=True) as member:
                write_values(member)
            with archive.open(zipfile.ZipInfo("timbrel.npy"), "w") as member:
                np.lib.format.write_array(member, np.array(header.model_dump_json()))


def read_mel(path: Path, header_only: bool = False) -> tuple[np.ndarray, Header | None]:
    """The stored array as it is, and the header if Timbrel wrote the file."""
    try:
        with open_regular(path) as file:
            stored = np.load(file, allow_pickle=False)
            if isinstance(stored, np.ndarray):
                return stored, None
            names = stored.files
            header = dict(json.loads(str(stored["timbrel"]))) if "timbrel" in names else None
            name = "mel" if "mel" in names else names[0] if len(names) == 1 else None
            values = np.zeros(0) if header_only or name is None else stored[name]
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile):
        raise TimbrelError("not a NumPy .npy or .npz file of numbers, or damaged") from None
    if name is None:
        raise TimbrelError(f"it holds the arrays {names}, and none is named 'mel'")
    if header is None:
        return values, None
    check_format(header.get("format"), FORMAT, "the mel file")
    return values, validate(header, Header, "the mel file's header")
