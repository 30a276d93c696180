"""Parting a voice's envelope from its pitch, and reshaping it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from timbrel.dsp.logmel import NATIVE, TINY
from timbrel.dsp.melspec import FFT

_CENTRES = NATIVE.centre_bins()
_EDGES = np.r_[0, (_CENTRES[1:] + _CENTRES[:-1]) / 2, FFT / 2]


def _sample(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each of (frames, n) rows at its own fractional (frames, m) places."""
    below = np.minimum(places.astype(int), rows.shape[1] - 2)
    flat = below + rows.shape[1] * np.arange(len(rows))[:, None]
    low, high = rows.take(flat), rows.take(flat + 1)
    return low + (places - below) * (high - low)


def without_harmonics(envelope: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """(frames, bands): each band's mean over one spacing of the harmonics.

    pitch: (frames,), in cycles per sample.
    """
    spacing = pitch[:, None].astype(np.float64) * FFT
    centres = np.maximum(_CENTRES, spacing)  # under the first harmonic there is nothing to hear
    low, high = centres - spacing / 2, np.minimum(centres + spacing / 2, FFT / 2)
    sums = np.pad((np.exp(envelope) * np.diff(_EDGES)).cumsum(axis=1), ((0, 0), (1, 0)))
    under, over = (_sample(sums, np.interp(end, _EDGES, range(len(_EDGES)))) for end in (low, high))
    return np.log((over - under) / (high - low) + TINY).astype(np.float32)


def warping(factors: np.ndarray | float) -> np.ndarray:
    """The (bands, bands) matrix that moves each formant up by its band's factor, without blur."""
    bands = np.arange(NATIVE.bands)
    distance = bands[:, None] - np.interp(_CENTRES / factors, _CENTRES, bands)
    lanczos = np.sinc(distance) * np.sinc(distance / 3) * (abs(distance) < 3)
    return (lanczos / lanczos.sum(axis=0)).astype(np.float32)


def _blurring(bands: float) -> np.ndarray:
    """The (bands, bands) matrix of a Gaussian blur."""
    places = np.arange(NATIVE.bands)
    weights = np.exp(-0.5 * ((places[:, None] - places) / bands) ** 2)
    return (weights / weights.sum(axis=0)).astype(np.float32)


_FORMANTS = _blurring(1) - _blurring(6)


def with_clearer_formants(envelope: np.ndarray) -> np.ndarray:
    """(frames, bands): with peaks and valleys, which prediction flattens, half as deep again."""
    return envelope + 0.5 * envelope @ _FORMANTS


_LOW = ((np.arange(NATIVE.bands) < 18) @ _blurring(2))[:26].astype(np.float32)  # to 500 Hz


def _smoothed(rows: np.ndarray, frames: float) -> np.ndarray:
    """A Gaussian blur along time."""
    reach = round(3 * frames)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1, dtype=np.float32) / frames) ** 2)
    padded = np.pad(rows, ((reach, reach), (0, 0)), "edge")
    return sliding_window_view(padded, len(weights), axis=0) @ (weights / weights.sum())


def with_low_bands_of(reference: np.ndarray, envelope: np.ndarray) -> np.ndarray:
    """(frames, bands): its low bands moved to those of the reference's two nearest frames.

    They say little of the words, so even a short reference has near frames.
    """
    ours, theirs = envelope[:, : len(_LOW)], reference[:, : len(_LOW)]
    queries, keys = (np.exp(0.7 * _smoothed(each, 1)) * _LOW for each in (ours, theirs))
    distances = np.square(keys).sum(axis=1) - 2 * queries @ keys.T
    first = distances.argmin(axis=1)
    distances[np.arange(len(first)), first] = np.inf
    nearest = (theirs[first] + theirs[distances.argmin(axis=1)]) / 2
    moved = ours + _LOW * _smoothed(nearest - ours, 1.5)
    return np.concatenate([moved, envelope[:, len(_LOW) :]], axis=1)
