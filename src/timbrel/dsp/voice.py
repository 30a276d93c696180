"""Parting a voice's envelope from its pitch, and reshaping it."""

from functools import cache

import numpy as np

from timbrel.dsp.arrays import Array, library, like, pad
from timbrel.dsp.logmel import NATIVE, TINY
from timbrel.dsp.melspec import FFT, blurring
from timbrel.dsp.pitch import CLASSES, class_of_pitch, harmonic_ripples

_CENTRES = NATIVE.centre_bins()
_EDGES = np.r_[0, (_CENTRES[1:] + _CENTRES[:-1]) / 2, FFT / 2]
_RESOLVED = slice(2, 45)  # the bands, up to 1.8 kHz, in which harmonics show


def _sample(rows: Array, places: Array) -> Array:
    """Each of (frames, n) rows at its own fractional (frames, m) places."""
    xp = library(rows)
    below = xp.asarray(places, dtype=xp.int64).clip(max=rows.shape[1] - 2)
    flat = below + rows.shape[1] * xp.arange(len(rows), device=rows.device)[:, None]
    low, high = rows.take(flat), rows.take(flat + 1)
    return low + (places - below) * (high - low)


def harmonic_spans(pitch: np.ndarray) -> np.ndarray:
    """(frames,) in cycles per sample -> (frames, 3, bands), one spacing around each band.

    Its rows are the span's two ends, in bands, and its width in bins.
    """
    spacing = pitch[:, None].astype(np.float64) * FFT
    centres = np.maximum(_CENTRES, spacing)  # under the first harmonic there is nothing to hear
    low, high = centres - spacing / 2, np.minimum(centres + spacing / 2, FFT / 2)
    ends = (np.interp(end, _EDGES, range(len(_EDGES))) for end in (low, high))
    return np.stack([*ends, high - low], axis=1)


def mean_over(log_mel: Array, spans: Array) -> Array:
    """(frames, bands): the log of each band's mean over its span."""
    xp = library(log_mel)
    sums = pad((xp.exp(log_mel) * like(np.diff(_EDGES), log_mel)).cumsum(1), 1, 0)
    inside = _sample(sums, spans[:, 1]) - _sample(sums, spans[:, 0])
    return xp.log(inside / spans[:, 2] + TINY)


def without_harmonics(log_mel: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """(frames, bands) -> the envelope. pitch: (frames,), in cycles per sample."""
    return mean_over(log_mel, harmonic_spans(pitch)).astype(np.float32)


def _standardised(rows: np.ndarray) -> np.ndarray:
    rows = rows[:, _RESOLVED] - rows[:, _RESOLVED].mean(axis=1, keepdims=True)
    return rows / np.sqrt(np.vecdot(rows, rows) + TINY)[:, None]


@cache
def _combs() -> np.ndarray:
    return _standardised(harmonic_ripples(NATIVE))


def harmonicity(ripple: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """(frames,): how a log-mel, less its envelope, correlates with the harmonics of `pitch`."""
    classes = class_of_pitch(pitch).round().clip(0, CLASSES - 1).astype(int)
    return np.vecdot(_standardised(ripple), _combs()[classes])


def warping(factors: np.ndarray | float) -> np.ndarray:
    """The (bands, bands) matrix that moves each formant up by its band's factor, without blur."""
    bands = np.arange(NATIVE.bands)
    distance = bands[:, None] - np.interp(_CENTRES / factors, _CENTRES, bands)
    lanczos = np.sinc(distance) * np.sinc(distance / 3) * (abs(distance) < 3)
    return (lanczos / lanczos.sum(axis=0)).astype(np.float32)


_FORMANTS = blurring(NATIVE.bands, 1) - blurring(NATIVE.bands, 6)


def with_clearer_formants(envelope: np.ndarray) -> np.ndarray:
    """(frames, bands): with peaks and valleys, which prediction flattens, half as deep again."""
    return envelope + 0.5 * envelope @ _FORMANTS
