"""Checkpoints from before PyTorch 1.6, as HiFi-GAN's are. PyTorch reads them only unsafely.

One holds five pickles (a magic number, a version, the machine, the state and its storages' keys),
then each storage as its length and its bytes.
"""

import os
import pickle
from collections import OrderedDict
from typing import Any, BinaryIO

import torch
from torch import Tensor


def _view(storage: Tensor, offset: int, shape: Any, strides: Any, *_: object) -> Tensor:
    return storage.as_strided(shape, strides, offset)


_ALLOWED = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): _view,
    ("torch", "FloatStorage"): torch.float32,
    ("torch", "HalfStorage"): torch.float16,
    ("torch", "LongStorage"): torch.int64,
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, storages: dict[str, Tensor]) -> None:
        super().__init__(file)
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        return _ALLOWED[module, name]

    def persistent_load(self, saved: Any) -> Tensor:
        _, dtype, key, _, length, _ = saved
        return self._storages.setdefault(key, torch.empty(length, dtype=dtype))


def load_unzipped(file: BinaryIO) -> object:
    """The saved state, which may hold only containers, numbers, text and tensors."""
    storages: dict[str, Tensor] = {}
    *_, state, keys = (_Unpickler(file, storages).load() for _ in range(5))
    for key in keys:
        storage = storages.pop(key)
        file.seek(8, os.SEEK_CUR)
        stored = torch.frombuffer(bytearray(file.read(storage.nbytes)), dtype=storage.dtype)
        storage.copy_(stored.view_as(storage))
    if storages:
        raise EOFError
    return state
