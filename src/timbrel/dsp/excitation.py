"""A first draft of the waveform: pulses and noise, shaped by short-window filters."""

from functools import cache

import numpy as np

from timbrel.dsp.arrays import Array, Banded, library, like, pad
from timbrel.dsp.logmel import NATIVE
from timbrel.dsp.melspec import FFT, HOP, interpolation
from timbrel.dsp.stft import istft, stft

SUBFRAMES = 2  # filters for each mel frame; the shorter window keeps onsets sharp
SIZE = FFT // SUBFRAMES
BANDS = NATIVE.bands // 2
CONTROLS = ("pulse", "turn", "noise")
NOISE_PERIOD = 509  # frames after which the noise repeats
LEFT_CONTEXT, LOOKAHEAD = 4, 4  # frames that reach a frame of the draft

_CENTRES = NATIVE.centre_bins().reshape(BANDS, 2).mean(axis=1) / SUBFRAMES
_TO_BINS = Banded(interpolation(_CENTRES, np.arange(SIZE // 2 + 1)))
_OFFSETS = np.arange(HOP, dtype=np.float32)


@cache
def _noise() -> np.ndarray:
    """Fixed complex noise of unit size, (NOISE_PERIOD, SUBFRAMES, bins)."""
    rng = np.random.RandomState(0)  # the generator whose stream numpy promises never to change
    turns = rng.random_sample((NOISE_PERIOD, SUBFRAMES, SIZE // 2 + 1)).astype("f4") * (2 * np.pi)
    return np.cos(turns) + 1j * np.sin(turns)


def cycles_between(pitch: Array) -> Array:
    """The cycles from each frame's centre to the next: (..., frames) -> (..., frames - 1)."""
    return (pitch[..., :-1] + pitch[..., 1:]) * (HOP / 2)


def pulse_train(pitch: Array, phase: Array) -> Array:
    """Band-limited pulses of unit power, from the first frame's centre to the last's.

    pitch: (..., frames) in cycles per sample. phase: (..., frames) in cycles, at each centre.
    """
    xp = library(pitch)
    offsets = like(_OFFSETS, pitch)
    first = pitch[..., :-1, None]
    rise = (pitch[..., 1:, None] - first) * (offsets / HOP)
    cycles = phase[..., :-1, None] + (first + rise / 2) * offsets
    cycles = cycles - xp.round(cycles)
    now = first + rise
    angle = np.pi * abs(cycles) / now + 1e-6
    pulses = xp.sin(angle) / angle * (1 - 4 * cycles**2) - now
    return (pulses / xp.sqrt(now)).reshape(*pitch.shape[:-1], -1)


def draft(pitch: Array, phase: Array, controls: Array, position: np.ndarray) -> Array:
    """The (..., frames, BINS) spectrum of the shaped excitation.

    controls: (..., frames, CONTROLS, SUBFRAMES, BANDS), log gains but for `turn`, in radians.
    position: (..., frames) integers that pick the noise, so that it is the same in any block.
    """
    xp = library(pitch)
    pulse, turn, noise = xp.moveaxis(controls, -3, 0)
    pulse, white = xp.exp(pulse), like(_noise()[position % NOISE_PERIOD], pitch)
    shape = (*pitch.shape[:-1], -1, BANDS)
    real = _TO_BINS((pulse * xp.cos(turn)).reshape(shape))
    imaginary = _TO_BINS((pulse * xp.sin(turn)).reshape(shape))
    pulses = stft(pad(pulse_train(pitch, phase), HOP, 3 * HOP // 2), SIZE) * (3 * FFT / 8) ** -0.5
    hiss = _TO_BINS(xp.exp(noise).reshape(shape)) * white.reshape(pulses.shape)
    return stft(pad(istft(pulses * (real + 1j * imaginary) + hiss), HOP, HOP // 2))
