"""Taking a corpus to another machine and a run back, as a folder of small numbered parts.

Joined in order, the parts are a zip archive.
"""

import io
import json
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import torch

from timbrel.documents import check_format
from timbrel.errors import TimbrelError
from timbrel.files import staged_folder
from timbrel.training.checkpoints import checkpoint
from timbrel.training.data.corpus import INDEX, Corpus

FORMAT = 1
HEADER = "pack.json"
PART_BYTES = 15_000_000


def _halved(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name: w.half() if w.is_floating_point() else w for name, w in weights.items()}


def _weights_only(state: dict[str, Any]) -> dict[str, Any]:
    """The averaged weights and the discriminator's, in fp16, without the optimisers' state."""
    ema, discriminator = _halved(state["ema"]), state["discriminator"]
    return state | {
        "ema": ema,
        "generator": {"weights": ema, "optimisers": []},  # shared tensors are saved once
        "discriminator": discriminator
        and {"weights": _halved(discriminator["weights"]), "optimisers": []},
    }


def pack(source: Path, output: Path, megabytes: float = 30) -> str:
    """Pack a run, or a corpus to about `megabytes`. Returns a line that says what was kept."""
    with staged_folder(output) as folder:
        with ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr(HEADER, json.dumps({"format": FORMAT}))
            if (source / INDEX).is_file():
                from timbrel.training.data.pack import pack_corpus

                kept = pack_corpus(Corpus(source), archive, megabytes)
            elif (source / checkpoint.NAME).is_file():
                state = _weights_only(checkpoint.load_checkpoint(source))
                archive.writestr(checkpoint.NAME, checkpoint.serialised(state))
                kept = f"the weights of step {state['step']}"
            else:
                raise TimbrelError(f"{source}: neither a corpus nor a training run")
        content = packed.getbuffer()
        for number, start in enumerate(range(0, len(content), PART_BYTES)):
            (folder / f"part-{number:03}").write_bytes(content[start : start + PART_BYTES])
    return f"{kept}; {len(content) / 1e6:.1f} MB"


def unpack(source: Path, output: Path) -> None:
    joined = b"".join(part.read_bytes() for part in sorted(source.glob("part-[0-9][0-9][0-9]")))
    try:
        with ZipFile(io.BytesIO(joined)) as archive, staged_folder(output) as folder:
            if archive.infolist()[0].header_offset:  # bytes are missing before the directory
                raise BadZipFile
            check_format(json.loads(archive.read(HEADER))["format"], FORMAT, f"{source}: the pack")
            if INDEX in archive.namelist():
                from timbrel.training.data.pack import unpack_corpus

                unpack_corpus(archive, folder)
            else:
                archive.extract(checkpoint.NAME, folder)
    except (BadZipFile, KeyError, EOFError):
        raise TimbrelError(f"{source}: not a pack, or a part is missing or damaged") from None
