"""Audio held in memory."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from timbrel.audio.limits import MAX_CHANNELS, check_finite, check_layout
from timbrel.audio.read import BLOCK, AudioFile
from timbrel.audio.source import Details
from timbrel.audio.write import save
from timbrel.errors import TimbrelError, about
from timbrel.files import PathLike, refuse_existing


def as_float(samples: ArrayLike) -> np.ndarray:
    """Finite float32 samples. Those of 8, 16 and 32-bit integer type are scaled as PCM."""
    array = np.asarray(samples)
    if array.dtype == np.uint8:
        array = array / 128 - 1
    elif array.dtype.kind == "i" and array.itemsize <= 4:
        array = array / -np.iinfo(array.dtype).min
    elif array.dtype.kind != "f":
        raise TimbrelError(f"samples must be floats or 8, 16 or 32-bit PCM, not {array.dtype}")
    check_finite(array)
    return array.astype(np.float32, copy=False)


class Audio:
    """`samples` is float32, with full scale at 1: (samples,) for mono, else (channels, samples).

    The constructor also takes (samples, channels), and integer PCM.
    """

    def __init__(self, samples: ArrayLike, rate: int, details: Details | None = None) -> None:
        array = as_float(samples)
        if array.ndim not in (1, 2) or not array.size:
            raise TimbrelError(f"samples must be a non-empty 1-D or 2-D array, not {array.shape}")
        if array.ndim == 2 and array.shape[1] <= MAX_CHANNELS < array.shape[0]:
            array = array.T
        self.samples = array[0] if array.ndim == 2 and len(array) == 1 else array
        self.rate = check_layout(rate, self.channels)
        self.details = details or Details()

    @classmethod
    def of_blocks(cls, blocks: Iterable[np.ndarray], rate: int, details: Details) -> "Audio":
        return cls(np.concatenate(list(blocks), axis=-1), rate, details)

    @property
    def channels(self) -> int:
        return 1 if self.samples.ndim == 1 else len(self.samples)

    @property
    def duration(self) -> float:
        """In seconds."""
        return self.samples.shape[-1] / self.rate

    def blocks(self) -> Iterator[np.ndarray]:
        planes = np.atleast_2d(self.samples)
        return (planes[:, start : start + BLOCK] for start in range(0, planes.shape[1], BLOCK))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the format that the name's suffix says."""
        refuse_existing(Path(path), overwrite, "pass overwrite=True")
        with about(path):
            save(Path(path), self, self.details, overwrite)

    def __repr__(self) -> str:
        return f"<Audio: {self.duration:.2f} s, {self.rate} Hz, {self.channels} channel(s)>"


def load(path: PathLike, *, salvage: bool = False, track: int = 1) -> Audio:
    """Read one audio track, counted from 1, of any audio or video file."""
    with about(path):
        file = AudioFile(Path(path), salvage, track)
        audio = Audio.of_blocks(file.blocks(), file.rate, file.details)
    if file.loss:
        warnings.warn(f"{path}: {file.loss}", stacklevel=2)
    return audio


def as_audio(given: Audio | PathLike) -> Audio:
    if isinstance(given, str | os.PathLike):
        return load(given)
    if not isinstance(given, Audio):
        kind = type(given).__name__
        raise TimbrelError(f"give a file's name or timbrel.Audio(samples, rate), not a bare {kind}")
    return given
