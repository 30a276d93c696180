"""Mel projection: steer a spectrum towards one that is a real signal's and has the target mel."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from timbrel.dsp.arrays import Array, library, like
from timbrel.dsp.logmel import TINY, band_sizes, band_weights, heard_rate, spreading
from timbrel.dsp.melspec import MelSpec
from timbrel.dsp.stft import OVERLAP, istft, stft

type Schedule = Sequence[Sequence[Any]]  # four numbers, or tensors, for each step
REACH = OVERLAP - 1  # frames to either side that one step looks at
# Only the bins up to about 750 Hz are stepped. There the bands are narrow enough to fix the
# waveform; higher up, stepping roughens the excitation.
LOW_SHARE = 1 / 32  # of the rate at which the network hears
SPOILT_BINS = 4  # just below the cut
PLAIN = (1, 0, 0.9, 0.9)  # a step's reflection, momentum, relaxation and damping
# recipes/projection.py fits these to bring speech back, and they do what ten plain ones do.
FITTED_STEPS = (
    (2.45, 0.0, 1.68, 0.82),
    (2.15, -0.1, 1.2, 1.27),
    (1.25, 0.23, 1.27, 0.44),
    (1.32, -0.24, 1.3, 0.54),
    (1.76, 0.28, 1.11, 0.54),
    (1.0, -0.3, 1.08, 0.43),
)
# A long run takes this step, which does not stay in a wrong minimum. In its last ones, the
# relaxation and damping fall to let it settle. All were chosen on validation speech.
EXPLORING, SETTLING = (1.35, 0, 1.12, 0.995), np.linspace(0.98, 0.7, 40).tolist()


class _LowBands(NamedTuple):
    average: np.ndarray  # (low bins, bands)
    inverse: np.ndarray  # (bands, low bins): the least change of magnitudes for a change of bands


@cache
def low_bins(spec: MelSpec) -> int:
    return 1 + 2 * max(4, round(LOW_SHARE * heard_rate(spec) / spec.rate * spec.size / 2))


@cache
def _low_bands(spec: MelSpec) -> _LowBands:
    low, high = np.split(band_weights(spec), [low_bins(spec)])
    average = low[:, ~high.any(axis=0)].astype(np.float64)
    gram = average.T @ average
    inverse = np.linalg.solve(gram + 1e-3 * np.diag(gram.diagonal()), average.T)
    return _LowBands(average.astype(np.float32), inverse.astype(np.float32))


def fit(spectrum: Array, target: Array, spec: MelSpec) -> Array:
    """Scale (..., frames, bins) smoothly so that its bands near `target`, (..., frames, bands)."""
    return spectrum * spreading(spec)(target / (band_sizes(spectrum, spec) + TINY))


def schedule_of(steps: int) -> Schedule:
    if steps <= len(FITTED_STEPS):
        return FITTED_STEPS if steps == len(FITTED_STEPS) else [PLAIN] * steps
    return [*[EXPLORING] * steps, *((1, 0, each, each) for each in SETTLING)][-steps:]


def _matched(low: Array, target: Array, spec: MelSpec) -> Array:
    """(..., frames, low bins) with exactly the target bands, by the least change of magnitudes."""
    average, inverse = (like(matrix, target) for matrix in _low_bands(spec))
    size = abs(low) + TINY
    means = (size**2 @ average) ** 0.5 if spec.power else size @ average
    return low * ((size + (target[..., : len(inverse)] - means) @ inverse).clip(min=0) / size)


def explore(state: Array, target: Array, spec: MelSpec, schedule: Schedule) -> Array:
    """(..., frames, low bins) after these steps. A later call can go on from it.

    They are relaxed averaged alternating reflections (Luke, 2005), which get as far in four as
    Griffin-Lim with momentum does in eight.
    """
    before = None
    for reflection, momentum, relaxation, damping in schedule:
        fitted = _matched(state, target, spec)
        gap = fitted - state
        reflected = fitted + reflection * gap
        if before is not None:
            reflected = reflected + momentum * (fitted - before)
        consistent = stft(istft(reflected), 2 * state.shape[-1] - 2)
        before, state = fitted, fitted + relaxation * (consistent - fitted) - damping * gap
    return state


def reconcile(low: Array, target: Array, spec: MelSpec, schedule: Schedule) -> Array:
    """Move (..., frames, low bins) towards a signal's own spectrum that has the target bands."""
    return _matched(explore(low, target, spec, schedule), target, spec)


def with_low_band(spectrum: Array, low: Array) -> Array:
    sound = low.shape[-1] - SPOILT_BINS
    return library(low).concat([low[..., :sound], spectrum[..., sound:]], axis=-1)


def project(draft: Array, target: Array, spec: MelSpec, steps: int) -> Array:
    """Fit a (..., frames, bins) draft to linear (..., frames, bands); reconcile its low band."""
    whole = fit(draft, target, spec)
    low = reconcile(whole[..., : low_bins(spec)], target, spec, schedule_of(steps))
    return with_low_band(whole, low)
