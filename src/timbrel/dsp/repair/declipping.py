"""Bringing back clipped peaks: the sparsest spectrum that agrees with all the other samples.

The method is iterative social shrinkage (Siedenburg, Kowalski and Dörfler, 2014), with a threshold
that falls from step to step and rises with frequency.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import binary_dilation, uniform_filter1d

from timbrel.dsp.arrays import windows

HOP_S = 0.025  # half of a frame
STEPS, MOMENTUM = 24, 0.85
THRESHOLDS = 5, 1e-4  # the first and the last, as powers, against the flat tops' own
DOUBLED_HZ = 500  # the threshold grows by as much again over each
SQUARE = 0.95  # with more of a hop than this in flat tops, it is a square wave
HELD_S = 0.07  # half of the stretch whose power is held


def _shrunk(hops: np.ndarray, window: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """(hops, samples) without their weak bins, each judged with its neighbours in time."""
    hop = hops.shape[1]
    spectrum = fft.rfft(windows(hops.ravel(), 2 * hop, hop) * window)
    power = spectrum.real**2 + spectrum.imag**2
    power[1:-1] += 0.5 * (power[:-2] + power[2:])
    frames = fft.irfft(spectrum * (1 - threshold / np.maximum(power, threshold))) * window
    return np.pad(frames[:, :hop], ((0, 1), (0, 0))) + np.pad(frames[:, hop:], ((1, 0), (0, 0)))


def declipped(samples: np.ndarray, flat: np.ndarray, rate: int, start: int = 0) -> np.ndarray:
    """(samples,), of which only the `flat` ones change, and only outwards.

    Pieces of one recording agree where they overlap, if each is given its `start` in it.
    """
    hop = fft.next_fast_len(round(HOP_S * rate), real=True)
    before = 2 * hop + start % hop
    padding = before, 2 * hop + -(start + len(samples)) % hop
    hops, free = (np.pad(each, padding).reshape(-1, hop) for each in (samples, flat))
    free &= free.mean(axis=1, keepdims=True) < SQUARE
    if not free.any():
        return samples
    near = binary_dilation(free.any(axis=1), iterations=2)  # no other hop bears on the result
    state, places = hops[near], np.flatnonzero(free[near])
    tops = peaks = state.take(places)
    level, outwards = abs(tops).min(), np.sign(tops)
    window = np.sin(np.pi / 2 * np.arange(2 * hop, dtype=np.float32) / hop) / level
    weights = 2 * hop * (1 + fft.rfftfreq(2 * hop, 1 / rate) / DOUBLED_HZ) * rate / 24000
    for threshold in np.geomspace(*THRESHOLDS, STEPS):
        found = _shrunk(state, window, (threshold * weights).astype("f4")).take(places) * level**2
        last, peaks = peaks, outwards * np.maximum(outwards * found, abs(tops))
        state.put(places, peaks + MOMENTUM * (peaks - last))
    hops[free] = peaks
    return hops.ravel()[before : before + len(samples)]


def no_louder(mended: np.ndarray, given: np.ndarray, rate: int) -> np.ndarray:
    """Declipped (samples,), turned down smoothly to the power that each syllable had before."""
    size, powers = round(HELD_S * rate) | 1, np.square([given, mended], dtype=np.float64)
    before, after = uniform_filter1d(uniform_filter1d(powers, size), size).clip(min=1e-10)
    return mended * np.sqrt(before / after).clip(max=1).astype(np.float32)
