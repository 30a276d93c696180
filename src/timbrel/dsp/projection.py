"""Mel projection: steer a spectrum towards one that is a real signal's and has the wanted mel."""

from typing import NamedTuple

from timbrel.dsp.arrays import Array, library
from timbrel.dsp.envelope import TINY, averaging, spreading
from timbrel.dsp.melspec import MelSpec
from timbrel.dsp.stft import OVERLAP, istft, stft

REACH = OVERLAP - 1  # frames to either side that one step looks at
RELAXATION = 0.9


class Effort(NamedTuple):
    """Only the lowest `bins` bins, a power of two plus one, are stepped.

    They are where the mel resolves harmonics. Above them stepping costs more and sounds rougher.
    """

    steps: int
    bins: int = 65


def fit(spectrum: Array, wanted: Array, spec: MelSpec) -> Array:
    """Scale (..., frames, bins) so that its bands near `wanted`, (..., frames, bands), linear."""
    bins = spectrum.shape[-1]
    bands = averaging(spec, bins)(abs(spectrum))
    return spectrum * spreading(spec, bins)(wanted[..., : bands.shape[-1]] / (bands + TINY))


def project(spectrum: Array, envelope: Array, spec: MelSpec, effort: Effort) -> Array:
    """Fit (..., frames, BINS) to the envelope, then reconcile the fit with its neighbours.

    The steps are relaxed averaged alternating reflections (Luke, 2005), which get as far in four
    as Griffin-Lim with momentum does in eight.
    """
    xp = library(envelope)
    wanted = xp.exp(envelope)
    whole = fit(spectrum, wanted, spec)
    state = fitted = whole[..., : effort.bins]
    for _ in range(effort.steps):
        gap = fitted - state
        consistent = stft(istft(fitted + gap), 2 * effort.bins - 2)
        state = RELAXATION * (consistent - gap) + (1 - RELAXATION) * fitted
        fitted = fit(state, wanted, spec)
    sound = effort.bins * 15 // 16  # the cut spoils the bins just below it
    return xp.concat([fitted[..., :sound], whole[..., sound:]], axis=-1)
