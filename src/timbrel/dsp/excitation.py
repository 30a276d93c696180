"""A first draft of the waveform: pulses and noise, shaped by short-window filters."""

from functools import cache

import numpy as np

from timbrel.context import Context
from timbrel.dsp.arrays import Array, Banded, complex_of, library, like, pad
from timbrel.dsp.logmel import NATIVE, heard_rate
from timbrel.dsp.melspec import FFT, MelSpec, interpolation
from timbrel.dsp.stft import istft, stft

SUBFRAMES = 2  # filters for each mel frame; the shorter window keeps onsets sharp
BANDS = NATIVE.bands // 2
CONTROLS = ("pulse", "turn", "noise")
NOISE_PERIOD = 509  # frames after which the noise repeats
FALL_DB = 2  # for each kHz above all that the mel and the network say


def _subframes(spec: MelSpec) -> int:
    return 1 if spec.hop % SUBFRAMES else SUBFRAMES


def context(spec: MelSpec = NATIVE) -> Context:
    """The frames that reach a frame of the draft."""
    reach = 4 if _subframes(spec) == SUBFRAMES else 5
    return Context(reach, reach)


@cache
def _to_bins(spec: MelSpec) -> Banded:
    """From the controls' bands to a subframe's bins, fading where nothing is known."""
    hz = np.fft.rfftfreq(spec.size // _subframes(spec), 1 / spec.rate)
    centres = NATIVE.centre_bins().reshape(BANDS, 2).mean(axis=1) * heard_rate(spec) / FFT
    above = (hz - max(spec.edges_hz()[-1], heard_rate(spec) / 2)).clip(min=0)
    gains = 10 ** (-FALL_DB / 20e3 * above)
    return Banded(interpolation(centres, hz) * gains.astype("f4"))


@cache
def _noise(subframes: int, size: int) -> np.ndarray:
    """Fixed noise of unit size, (2, NOISE_PERIOD, subframes, bins): real, then imaginary."""
    rng = np.random.RandomState(0)  # the generator whose stream numpy promises never to change
    turns = rng.random_sample((NOISE_PERIOD, subframes, size // 2 + 1)).astype("f4") * (2 * np.pi)
    return np.stack([np.cos(turns), np.sin(turns)])


@cache
def _dc_stop(size: int) -> np.ndarray:
    """(bins,) gains. No band measures DC, so fitting could raise it to a thump."""
    return np.arange(size // 2 + 1, dtype="f4").clip(1e-4, 1)  # ONNX would divide by a true 0


def own_pitch(pitch: Array, spec: MelSpec) -> Array:
    """The network's, as cycles per sample at the convention's own rate."""
    return pitch * (heard_rate(spec) / spec.rate)


def cycles_between(pitch: Array, hop: int) -> Array:
    """The cycles from each frame's centre to the next: (..., frames) -> (..., frames - 1)."""
    return (pitch[..., :-1] + pitch[..., 1:]) * (hop / 2)


def pulse_train(pitch: Array, phase: Array, hop: int) -> Array:
    """Band-limited pulses of unit power, from the first frame's centre to the last's.

    pitch: (..., frames) in cycles per sample. phase: (..., frames) in cycles, at each centre.
    """
    xp = library(pitch)
    offsets = like(np.arange(hop, dtype=np.float32), pitch)
    first = pitch[..., :-1, None]
    rise = (pitch[..., 1:, None] - first) * (offsets / hop)
    cycles = phase[..., :-1, None] + (first + rise / 2) * offsets
    cycles = cycles - xp.round(cycles)
    now = first + rise
    angle = np.pi * abs(cycles) / now + 1e-6
    pulses = xp.sin(angle) / angle * (1 - 4 * cycles**2) - now
    return (pulses / xp.sqrt(now)).reshape(*pitch.shape[:-1], -1)


def draft(
    pitch: Array, phase: Array, controls: Array, position: Array, spec: MelSpec = NATIVE
) -> Array:
    """The (..., frames, bins) spectrum of the shaped excitation.

    controls: (..., frames, CONTROLS, SUBFRAMES, BANDS), log gains but for `turn`, in radians.
    position: (..., frames) integers that pick the noise, so that it is the same in any block.
    """
    xp, to_bins, subframes = library(pitch), _to_bins(spec), _subframes(spec)
    size, later = spec.size // subframes, spec.hop - spec.hop // subframes
    pulse, turn, noise = (controls[..., part, :subframes, :] for part in range(len(CONTROLS)))
    shape = (*pitch.shape[:-1], -1, BANDS)
    pulse, noise = xp.exp(pulse), to_bins(xp.exp(noise).reshape(shape))
    filters = (to_bins((pulse * part(turn)).reshape(shape)) for part in (xp.cos, xp.sin))
    white = like(_noise(subframes, size), pitch)[:, position % NOISE_PERIOD]
    hiss = complex_of(*(noise * white.reshape(2, *noise.shape)))
    train = pad(pulse_train(pitch, phase, spec.hop), size // 2, size // 2 + later)
    pulses = stft(train * (3 * size / 4) ** -0.5, size)
    shaped, margin = istft(pulses * complex_of(*filters) + hiss), (spec.size - size) // 2
    spectrum = stft(pad(shaped, margin, margin - later), spec.size)
    spectrum *= like(_dc_stop(spec.size), pitch)
    return spectrum
