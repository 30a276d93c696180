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


def envelope_of_spectrum(spectrum: Array, spec: MelSpec = NATIVE) -> Array:
    """(..., frames, BINS) -> (..., frames, bands)."""
    return library(spectrum).log(averaging(spec)(abs(spectrum)) + TINY)


def envelope_of_mel(mel: Array, spec: MelSpec) -> Array:
    """(..., frames, bands) -> the same shape."""
    return mel * spec.nepers_per_unit - like(np.log(filter_bank(spec).sum(axis=0)), mel)


def mel_of_envelope(envelope: Array, spec: MelSpec) -> Array:
    return (envelope + like(np.log(filter_bank(spec).sum(axis=0)), envelope)) / spec.nepers_per_unit


def _regrid(envelope: Array, source: MelSpec, target: MelSpec) -> Array:
    """Interpolate to another convention's bands, matching FFT bins rather than Hz."""
    return envelope if source == target else envelope @ like(_regridding(source, target), envelope)


def common_input(envelope: Array, spec: MelSpec) -> Array:
    """(..., frames, bands) in any convention -> (..., frames, 101), for the excited LightVoc.

    That is the native bands, then a flag that says whether they were interpolated.
    """
    xp = library(envelope)
    flag = xp.full_like(envelope[..., :1], float(spec.scale != NATIVE.scale))
    return xp.concat([_regrid(envelope, spec, NATIVE), flag], axis=-1)


def sharpened(envelope: Array, sharpening: Array, spec: MelSpec) -> Array:
    """Add the vocoder's correction, which is in the native bands, to an envelope in `spec`."""
    return envelope + _regrid(sharpening, NATIVE, spec)
