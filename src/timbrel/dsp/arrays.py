"""Lets one function run on numpy arrays and on torch tensors."""

import sys
from functools import lru_cache
from typing import Any

import numpy as np

type Array = Any  # a numpy array or a torch tensor
FEW_PRODUCTS = 700_000


def library(array: Array) -> Any:
    """The module, numpy or torch, that `array` comes from."""
    return np if isinstance(array, (np.ndarray, np.generic)) else sys.modules["torch"]


@lru_cache(256)
def _held(data: bytes, dtype: np.dtype, shape: tuple[int, ...], device: Any) -> Array:
    """A copy to a GPU makes it wait, and cannot be part of a CUDA graph, so each is made once."""
    constant = np.frombuffer(data, dtype).reshape(shape)
    return sys.modules["torch"].tensor(constant, device=device)


def like(constant: np.ndarray, array: Array) -> Array:
    """`constant` in the library and on the device of `array`."""
    if (xp := library(array)) is np:
        return constant
    if array.is_cuda:
        return _held(constant.tobytes(), constant.dtype, constant.shape, array.device)
    return xp.asarray(constant, device=array.device)


def complex_of(real: Array, imaginary: Array) -> Array:
    if not isinstance(real, np.ndarray):
        return library(real).complex(real, imaginary)
    result = np.empty(real.shape, np.result_type(real, np.complex64))
    result.real, result.imag = real, imaginary
    return result


def pad(array: Array, before: int, after: int) -> Array:
    """Add zeros to both ends of the last axis."""
    xp = library(array)
    ends = [
        xp.zeros((*array.shape[:-1], count), dtype=array.dtype, device=array.device)
        for count in (before, after)
    ]
    return xp.concat([ends[0], array, ends[1]], axis=-1)


def windows(samples: np.ndarray, size: int, hop: int = 1) -> np.ndarray:
    """A view of (..., samples) as (..., windows, size)."""
    *outer, step = samples.strides
    shape = (*samples.shape[:-1], max(0, (samples.shape[-1] - size) // hop + 1), size)
    return np.lib.stride_tricks.as_strided(
        samples, shape, (*outer, hop * step, step), writeable=False
    )


class Banded:
    """A matrix whose weight lies near its diagonal. Products skip most of the zeros."""

    def __init__(self, matrix: np.ndarray, cuts: int = 4) -> None:
        self._blocks = []
        for columns in np.array_split(matrix, cuts, axis=1):
            used = np.flatnonzero(columns.any(axis=1))
            rows = slice(used[0], used[-1] + 1)
            self._blocks.append((rows, np.ascontiguousarray(columns[rows])))
        self._whole = np.ascontiguousarray(matrix)

    def __call__(self, x: Array) -> Array:
        """x @ matrix."""
        # In autograd, or for a few frames, slices cost more than the zeros do.
        if not isinstance(x, np.ndarray) or x.size * self._whole.shape[1] < FEW_PRODUCTS:
            return x @ like(self._whole, x)
        return np.concat([x[..., rows] @ block for rows, block in self._blocks], axis=-1)
