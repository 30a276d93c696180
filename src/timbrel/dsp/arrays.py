"""Lets one function run on numpy arrays and on torch tensors."""

import sys
from typing import Any

import numpy as np

type Array = Any  # a numpy array or a torch tensor


def library(array: Array) -> Any:
    """The module, numpy or torch, that `array` comes from."""
    return sys.modules[type(array).__module__.partition(".")[0]]


def like(constant: np.ndarray, array: Array) -> Array:
    """`constant` in the library and on the device of `array`."""
    return library(array).asarray(constant, device=array.device)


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


class Banded:
    """A matrix whose weight lies near its diagonal. Products skip most of the zeros."""

    def __init__(self, matrix: np.ndarray, cuts: int = 4) -> None:
        self._blocks = []
        for columns in np.array_split(matrix, cuts, axis=1):
            used = np.flatnonzero(columns.any(axis=1))
            rows = slice(used[0], used[-1] + 1)
            self._blocks.append((rows, np.ascontiguousarray(columns[rows])))
        self._whole = matrix

    def __call__(self, x: Array) -> Array:
        """x @ matrix."""
        if not isinstance(x, np.ndarray):  # slices cost autograd more than the zeros do
            return x @ like(self._whole, x)
        return np.concat([x[..., rows] @ block for rows, block in self._blocks], axis=-1)
