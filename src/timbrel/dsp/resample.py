"""Resampling with SciPy: for training, which has to run without soxr, and for live speech."""

from fractions import Fraction
from functools import cache

import numpy as np
from scipy.signal import firwin, resample_poly

REACH = 48  # the filter's, to either side, in samples at the lower rate


@cache
def _lowpass(factor: int) -> np.ndarray:
    return firwin(2 * REACH * factor + 1, 0.95 / factor, window=("kaiser", 9)).astype(np.float32)


def resample(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    """(samples,) -> (samples * new_rate / rate,), rounded up."""
    if rate == new_rate:
        return samples
    up, down = Fraction(new_rate, rate).as_integer_ratio()
    return resample_poly(samples, up, down, window=_lowpass(max(up, down)))


class PromptResampler:
    """`resample` as a stream of (samples,). It lags by 2 ms or so, where soxr's lags by 40."""

    def __init__(self, rate: int, new_rate: int) -> None:
        self._rates = rate, new_rate
        self._up, self._down = Fraction(new_rate, rate).as_integer_ratio()
        self._reach = 0 if rate == new_rate else REACH * rate // min(rate, new_rate) + 1
        self.lag_s = self._reach / rate + 1 / new_rate
        self._held = np.zeros(0, np.float32)  # it starts where both rates have a sample
        self._given = 0  # of the samples that it makes

    def push(self, block: np.ndarray, last: bool = False) -> np.ndarray:
        up, down, held = self._up, self._down, np.concatenate([self._held, block])
        ready = None if last else max(self._given, (len(held) - self._reach) * up // down)
        samples = resample(held, *self._rates)[self._given : ready] if len(held) else held
        made = self._given + len(samples)
        spent = max(0, made * down // up - self._reach) // down
        self._held, self._given = held[spent * down :], made - spent * up
        return samples
