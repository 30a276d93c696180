"""Mel projection: steer a spectrum towards one that is a real signal's and has the target mel."""

from functools import cache
from typing import NamedTuple

import numpy as np

from timbrel.dsp.arrays import Array, library, like
from timbrel.dsp.logmel import TINY, averaging, spreading
from timbrel.dsp.melspec import MelSpec, filter_bank
from timbrel.dsp.stft import OVERLAP, istft, stft

REACH = OVERLAP - 1  # frames to either side that one step looks at
# Only the bins up to 750 Hz are stepped. There the bands are narrow enough to fix the waveform;
# higher up, stepping roughens the excitation.
LOW_BINS = 33
SOUND_BINS = 29  # the cut spoils the bins just below it


class _LowBands(NamedTuple):
    average: np.ndarray  # (LOW_BINS, bands)
    inverse: np.ndarray  # (bands, LOW_BINS): the least change of magnitudes for a change of bands


@cache
def _low_bands(spec: MelSpec) -> _LowBands:
    bank = filter_bank(spec)
    bank = bank[:LOW_BINS, ~bank[LOW_BINS:].any(axis=0)].astype(np.float64)
    average = bank / bank.sum(axis=0)
    gram = average.T @ average
    inverse = np.linalg.solve(gram + 1e-3 * np.diag(gram.diagonal()), average.T)
    return _LowBands(average.astype(np.float32), inverse.astype(np.float32))


def fit(spectrum: Array, target: Array, spec: MelSpec) -> Array:
    """Scale (..., frames, BINS) smoothly so that its bands near `target`, (..., frames, bands)."""
    return spectrum * spreading(spec)(target / (averaging(spec)(abs(spectrum)) + TINY))


def reconcile(low: Array, target: Array, spec: MelSpec, steps: int) -> Array:
    """Move (..., frames, LOW_BINS) towards a signal's own spectrum with exactly the target bands.

    The steps are relaxed averaged alternating reflections (Luke, 2005), which get as far in four
    as Griffin-Lim with momentum does in eight. A long run explores at first, and then settles.
    """
    average, inverse = (like(matrix, target) for matrix in _low_bands(spec))
    target = target[..., : len(inverse)]

    def matched(spectrum: Array) -> Array:
        size = abs(spectrum) + TINY
        return spectrum * ((size + (target - size @ average) @ inverse).clip(min=0) / size)

    state, fitted = low, matched(low)
    for left in range(steps, 0, -1):
        relaxation = 0.97 if left > 20 else 0.9
        gap = fitted - state
        consistent = stft(istft(fitted + gap), 2 * LOW_BINS - 2)
        state = relaxation * (consistent - gap) + (1 - relaxation) * fitted
        fitted = matched(state)
    return fitted


def with_low_band(spectrum: Array, low: Array) -> Array:
    return library(low).concat([low[..., :SOUND_BINS], spectrum[..., SOUND_BINS:]], axis=-1)


def project(draft: Array, target: Array, spec: MelSpec, steps: int) -> Array:
    """Fit a (..., frames, BINS) draft to linear (..., frames, bands); reconcile its low band."""
    whole = fit(draft, target, spec)
    return with_low_band(whole, reconcile(whole[..., :LOW_BINS], target, spec, steps))
