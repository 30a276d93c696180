"""The form in which networks see a mel: the natural log of each band's mean magnitude.

It does not depend on a convention's logarithm or on how its bands are normalised.
"""

from functools import cache

import numpy as np

from timbrel.dsp.arrays import Array, Banded, library, like
from timbrel.dsp.melspec import BINS, PRESETS, MelSpec, filter_bank, interpolation

NATIVE = PRESETS["vocos"]
TINY = 1e-9


@cache
def averaging(spec: MelSpec) -> Banded:
    """Averages (..., BINS) into (..., bands)."""
    return Banded(filter_bank(spec) / filter_bank(spec).sum(axis=0))


@cache
def spreading(spec: MelSpec) -> Banded:
    """Interpolates (..., bands) to (..., BINS)."""
    return Banded(interpolation(spec.centre_bins(), np.arange(BINS)))


@cache
def _regridding(source: MelSpec, target: MelSpec) -> np.ndarray:
    return interpolation(source.centre_bins(), target.centre_bins())


def to_log_mel(spectrum: Array, spec: MelSpec = NATIVE) -> Array:
    """(..., frames, BINS) -> (..., frames, bands)."""
    return library(spectrum).log(averaging(spec)(abs(spectrum)) + TINY)


def from_preset(mel: Array, spec: MelSpec) -> Array:
    """(..., frames, bands) -> the same shape."""
    return mel * spec.nepers_per_unit - like(np.log(filter_bank(spec).sum(axis=0)), mel)


def to_preset(log_mel: Array, spec: MelSpec) -> Array:
    return (log_mel + like(np.log(filter_bank(spec).sum(axis=0)), log_mel)) / spec.nepers_per_unit


def _regrid(log_mel: Array, source: MelSpec, target: MelSpec) -> Array:
    """Interpolate to another convention's bands, matching FFT bins rather than Hz."""
    return log_mel if source == target else log_mel @ like(_regridding(source, target), log_mel)


def common_input(log_mel: Array, spec: MelSpec) -> Array:
    """(..., frames, bands) in any convention -> (..., frames, 101), for the excited LightVoc.

    That is the native bands, then a flag that says whether they were interpolated.
    """
    xp = library(log_mel)
    flag = xp.full_like(log_mel[..., :1], float(spec.scale != NATIVE.scale))
    return xp.concat([_regrid(log_mel, spec, NATIVE), flag], axis=-1)


def sharpened(log_mel: Array, sharpening: Array, spec: MelSpec) -> Array:
    """Add the vocoder's correction, which is in the native bands, to a log-mel in `spec`."""
    return log_mel + _regrid(sharpening, NATIVE, spec)
