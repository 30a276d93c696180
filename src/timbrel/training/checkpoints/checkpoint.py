"""A run's checkpoint: tensors and plain values only, replaced atomically."""

import io
import os
from pathlib import Path
from typing import Any

import torch

from timbrel import migration
from timbrel.documents import check_format
from timbrel.errors import TimbrelError
from timbrel.files import staged
from timbrel.training.checkpoints.unzipped import load_unzipped

FORMAT = 2
NAME = "checkpoint.pt"


def serialised(state: dict[str, Any]) -> bytes:
    torch.save(state | {"format": FORMAT}, packed := io.BytesIO())
    return packed.getvalue()


def save_checkpoint(run: Path, state: dict[str, Any]) -> None:
    with staged(run / NAME) as draft, draft.open("wb") as file:
        file.write(serialised(state))  # not by PyTorch, so that a full disk is a plain OSError
        file.flush()
        os.fsync(file.fileno())


def load_tensors(path: Path) -> dict[str, Any]:
    """Read a PyTorch file without running any code that it may hold."""
    with path.open("rb") as file:
        try:
            if file.peek(2).startswith(b"PK"):
                state = torch.load(file, map_location="cpu", weights_only=True)
            else:
                state = load_unzipped(file)
        except Exception:  # a damaged pickle can raise anything
            state = None
    if not isinstance(state, dict):
        raise TimbrelError(f"{path}: damaged, or not a checkpoint of plain tensors")
    return state


def load_checkpoint(run: Path) -> dict[str, Any]:
    if not (run / NAME).is_file():
        raise TimbrelError(f"{run}: not a training run (it has no {NAME})")
    state = load_tensors(run / NAME)
    check_format(state.get("format"), FORMAT, f"{run}: the checkpoint")
    return migration.checkpoint(state)
