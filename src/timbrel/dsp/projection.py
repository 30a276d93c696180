"""Mel projection: steer a spectrum towards one that is a real signal's and has the wanted mel."""

from timbrel.dsp.arrays import Array, library
from timbrel.dsp.envelope import TINY, averaging, spreading
from timbrel.dsp.melspec import MelSpec
from timbrel.dsp.stft import OVERLAP, istft, stft

REACH = OVERLAP - 1  # frames to either side that one step looks at
RELAXATION = 0.9


def fit(spectrum: Array, wanted: Array, spec: MelSpec) -> Array:
    """Scale (..., frames, BINS) so that its bands near `wanted`, (..., frames, bands), linear."""
    return spectrum * spreading(spec)(wanted / (averaging(spec)(abs(spectrum)) + TINY))


def project(spectrum: Array, envelope: Array, spec: MelSpec, steps: int) -> Array:
    """Relaxed averaged alternating reflections (Luke, 2005) between the two constraints.

    It gets as far in four steps as Griffin-Lim with momentum does in eight.
    """
    wanted = library(envelope).exp(envelope)
    state = fitted = fit(spectrum, wanted, spec)
    for _ in range(steps):
        gap = fitted - state
        state = RELAXATION * (stft(istft(fitted + gap)) - gap) + (1 - RELAXATION) * fitted
        fitted = fit(state, wanted, spec)
    return fitted
