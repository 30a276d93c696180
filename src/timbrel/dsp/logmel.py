"""The form in which networks see a mel: the natural log of each band's mean magnitude.

It does not depend on a convention's logarithm or on how its bands are normalised. The magnitudes
are those of a transform of the convention's `size`.
"""

from functools import cache

import numpy as np

from timbrel.dsp.arrays import Array, Banded, library, like
from timbrel.dsp.melspec import FFT, HOP, PRESETS, MelSpec, filter_bank, interpolation
from timbrel.dsp.stft import transform

NATIVE = PRESETS["vocos"]
TINY = 1e-9
# Under a convention's first band, the mel is taken to fall by this power of the frequency, to no
# more than this many nepers under the strongest low band.
BASS_SLOPE, BASS_DEPTH = 4, 4
HEARD_RATES = (22050, 36000)


@cache
def band_weights(spec: MelSpec) -> np.ndarray:
    """(bins, bands), each band's summing to 1."""
    bank = filter_bank(spec) / filter_bank(spec).sum(axis=0)
    if spec.fft == spec.size:
        return bank
    return interpolation(np.fft.rfftfreq(spec.size), np.fft.rfftfreq(spec.fft)) @ bank


@cache
def averaging(spec: MelSpec) -> Banded:
    """Averages (..., bins) into (..., bands)."""
    return Banded(band_weights(spec))


@cache
def spreading(spec: MelSpec) -> Banded:
    """Interpolates (..., bands) to (..., bins)."""
    return Banded(interpolation(spec.centre_bins(), np.arange(spec.size // 2 + 1)))


def band_sizes(spectrum: Array, spec: MelSpec) -> Array:
    """(..., frames, bins) -> (..., frames, bands): the mean magnitudes, or their RMS."""
    sizes = abs(spectrum)
    return averaging(spec)(sizes**2) ** 0.5 if spec.power else averaging(spec)(sizes)


def to_log_mel(spectrum: Array, spec: MelSpec = NATIVE) -> Array:
    """(..., frames, bins) -> (..., frames, bands)."""
    return library(spectrum).log(band_sizes(spectrum, spec) + TINY)


@cache
def _window(spec: MelSpec) -> np.ndarray:
    length = spec.window or spec.fft
    hann = np.hanning(length) if spec.symmetric else np.hanning(length + 1)[:-1]
    before = (spec.fft - length) // 2
    return np.pad(hann, (before, spec.fft - length - before)).astype("f4") * spec.fft**0.5


def preset_mel(samples: Array, spec: MelSpec) -> Array:
    """(..., samples), already padded -> (..., frames, bands), as the convention has it."""
    xp, sizes = library(samples), abs(transform(samples, _window(spec), spec.hop))
    if spec.epsilon or spec.least_power:
        sizes = xp.sqrt((sizes**2 + spec.epsilon).clip(min=spec.least_power))
    bands = (sizes**2 if spec.power else sizes) @ like(filter_bank(spec), sizes)
    return _scaled(
        xp.log(bands + spec.floor if spec.floor_added else bands.clip(min=spec.floor)), spec
    )


def _scaled(logs: Array, spec: MelSpec) -> Array:
    values = logs * (spec.gain / spec.nepers_per_unit) + spec.offset
    values = values.clip(-spec.limit, spec.limit) if spec.limit else values
    mean, deviation = (like(np.array(each, "f4"), logs) for each in (spec.mean, spec.deviation))
    return (values - mean) / deviation


@cache
def _unscaling(spec: MelSpec) -> tuple[np.ndarray, np.ndarray]:
    per_unit = spec.nepers_per_unit / spec.gain
    slope, intercept = np.multiply(spec.deviation, per_unit), np.subtract(spec.mean, spec.offset)
    return np.array(slope, "f4"), np.array(intercept * per_unit, "f4")


def natural_logs(mel: Array, spec: MelSpec) -> Array:
    """(..., bands) of a convention's values -> those of its bands, before any scaling."""
    slope, intercept = _unscaling(spec)
    return mel * like(slope, mel) + like(intercept, mel)


@cache
def _log_gains(spec: MelSpec) -> np.ndarray:
    """(bands,): what each band sums to, where magnitudes at the convention's `size` are 1."""
    shorter = (spec.window or spec.fft) / spec.size
    return np.log(filter_bank(spec).sum(axis=0) * shorter ** (1 if spec.power else 0.5))


def from_preset(mel: Array, spec: MelSpec) -> Array:
    """(..., frames, bands) -> the same shape."""
    xp, logs = library(mel), natural_logs(mel, spec)
    if spec.floor_added:
        logs = xp.log((xp.exp(logs) - spec.floor).clip(min=0.1 * spec.floor))
    return (logs - like(_log_gains(spec), mel)) / (1 + spec.power)


def to_preset(log_mel: Array, spec: MelSpec, floored: bool = False) -> Array:
    xp, logs = library(log_mel), log_mel * (1 + spec.power) + like(_log_gains(spec), log_mel)
    if spec.floor_added:
        logs = xp.log(xp.exp(logs) + spec.floor)
    return _scaled(logs.clip(min=float(np.log(spec.floor))) if floored else logs, spec)


def heard_rate(spec: MelSpec) -> float:
    """The rate at which the excited LightVoc takes a convention's audio to be sampled.

    At the rate that gives it HOP samples a frame, the mel is only that of a faster or slower voice.
    """
    return min(max(spec.rate * HOP / spec.hop, HEARD_RATES[0]), HEARD_RATES[1])


@cache
def _regridding(source: MelSpec, target: MelSpec) -> np.ndarray | None:
    given, wanted = (each.edges_hz()[1:-1] * FFT / heard_rate(each) for each in (source, target))
    return None if np.array_equal(given, wanted) else interpolation(given, wanted)


def _regrid(log_mel: Array, source: MelSpec, target: MelSpec) -> Array:
    """Interpolate to another convention's bands."""
    matrix = _regridding(source, target)
    return log_mel if matrix is None else log_mel @ like(matrix, log_mel)


@cache
def _bass_slope(spec: MelSpec) -> np.ndarray:
    under = NATIVE.edges_hz()[1:-1] * heard_rate(spec) / NATIVE.rate
    return BASS_SLOPE * np.log(under / spec.edges_hz()[1]).clip(max=0).astype("f4")


def _with_quiet_bass(native: Array, spec: MelSpec) -> Array:
    """Under a convention's first band, a level mel would pass for a voice an octave lower."""
    xp, slope = library(native), like(_bass_slope(spec), native)
    floor = xp.amax(native[..., :20], axis=-1, keepdims=True) - BASS_DEPTH
    return xp.maximum(native + slope, xp.minimum(native, floor))


def common_input(log_mel: Array, spec: MelSpec) -> Array:
    """(..., frames, bands) in any convention -> (..., frames, 101), for the excited LightVoc.

    That is the native bands, then a flag: 1 if they were interpolated, plus the octaves by which
    the frames are longer than those of the rate at which the network hears.
    """
    xp = library(log_mel)
    longer = np.log2(spec.hop * heard_rate(spec) / (HOP * spec.rate))
    flag = xp.full_like(log_mel[..., :1], float(longer) + (_regridding(spec, NATIVE) is not None))
    native = _regrid(log_mel, spec, NATIVE)
    return xp.concat([_with_quiet_bass(native, spec) if spec.low_hz else native, flag], axis=-1)


def sharpened(log_mel: Array, sharpening: Array, spec: MelSpec) -> Array:
    """Add the vocoder's correction, which is in the native bands, to a log-mel in `spec`."""
    return log_mel + _regrid(sharpening, NATIVE, spec)
