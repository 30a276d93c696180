"""The noise floor and the true bandwidth, from spectra that are sorted by their level."""

from itertools import pairwise

import numpy as np
from scipy import fft

from timbrel.dsp.arrays import windows
from timbrel.dsp.stft import without_dc
from timbrel.runtime.diagnostics.steps import window_size

RUNG_DB, RUNGS, LOWEST_DB = 2, 110, -220  # of the power per Hz
LEAST_PAUSE = 3  # steps
GROUPS = 10  # of steps by their level, among which each bin finds its quietest
WIDTH = 5  # bins that are smoothed together
QUIET_BINS = 0.2  # with no pause, the noise is taken to be white, at this quantile of the bins


class _Ladder:
    """The sum of the spectra at each level."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._sums, self._counts = np.zeros((RUNGS, *shape), np.float32), np.zeros(RUNGS, int)

    def __len__(self) -> int:
        return int(self._counts.sum())

    def add(self, power: np.ndarray, rungs: np.ndarray) -> None:
        for spectrum, rung in zip(power, rungs, strict=True):
            self._sums[rung] += spectrum
            self._counts[rung] += 1

    def mean(self, low: float, high: float) -> np.ndarray:
        """(channels, bins), between these quantiles of the level."""
        ranks = [low * len(self), min(len(self) - 1, max(high * len(self), LEAST_PAUSE - 1))]
        first, last = self._counts.cumsum().searchsorted(ranks, "right")
        count = self._counts[first : last + 1].sum()
        return self._sums[first : last + 1].sum(axis=0) / np.float32(max(count, 1))


def _neighbourhoods(spectrum: np.ndarray) -> np.ndarray:
    return windows(np.pad(spectrum, ((0, 0), (WIDTH // 2, WIDTH // 2)), "edge"), WIDTH)


class Spectra:
    def __init__(self, rate: int, channels: int) -> None:
        size = window_size(rate)
        window = np.hanning(size + 1)[:-1]
        self._window = (window * np.sqrt(2 / rate / (window @ window))).astype("f4")
        self._hz = np.linspace(0, rate / 2, size // 2 + 1)
        self._all, self._pauses = (_Ladder((channels, len(self._hz))) for _ in range(2))

    def add(self, frames: np.ndarray, paused: np.ndarray) -> np.ndarray:
        """(steps, channels, 2, samples), and (steps,) of bool -> each step's mean square."""
        power = (abs(without_dc(fft.rfft(frames * self._window))) ** 2).mean(axis=2)
        mixed = power.mean(axis=1)
        # The mean in dB is low only where all of the speech's band is.
        db = 10 * np.log10(mixed[:, 2 : self._hz.searchsorted(4000)] + 1e-30).mean(axis=1)
        rungs = ((db - LOWEST_DB) // RUNG_DB).astype(int).clip(0, RUNGS - 1)
        sounding = np.ptp(frames, axis=3).any(axis=1).all(axis=1)  # digital silence has no floor
        for ladder, chosen in ((self._all, sounding), (self._pauses, sounding & paused)):
            ladder.add(power[chosen], rungs[chosen])
        return mixed.sum(axis=1) * self._hz[1]

    def noise(self) -> np.ndarray:
        """(channels, bins) of power per Hz, without narrow lines."""
        quietest = self._all.mean(0, 0.03)
        if len(self._pauses) < LEAST_PAUSE:  # what is quietest may still be music
            white = np.quantile(quietest, QUIET_BINS, axis=1, keepdims=True)
            return np.broadcast_to(white.astype("f4"), quietest.shape)
        pauses, quietest = (
            _neighbourhoods(np.median(_neighbourhoods(each), axis=2)).mean(axis=2)
            for each in (self._pauses.mean(0, 0.4), quietest)
        )
        return np.minimum(pauses, 4 * quietest)

    def bandwidth_hz(self) -> float:
        """Up to where the sound rises over the noise, within 65 dB of its strongest band."""
        # Each bin has its own quiet frames: a sibilant is low in level, and a vowel in treble.
        edges = np.linspace(0, 1, GROUPS + 1)
        groups = np.array([self._all.mean(*shares).mean(axis=0) for shares in pairwise(edges)])
        groups = np.median(_neighbourhoods(groups), axis=2)
        loud, quiet = groups.mean(axis=0), groups.min(axis=0)
        within = loud > loud.max() * 10**-6.5
        # The fewer the steps, the further chance alone parts the groups.
        rises = within & (loud > (1.3 + 8 / np.sqrt(len(self._all) + 1)) * quiet)
        steady = np.convolve(rises, np.ones(9), "same") > 6  # chance lifts a few bins
        return float(self._hz[steady if steady.any() else within].max(initial=0))
