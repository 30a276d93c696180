"""Resampling a whole array with SciPy alone, for training, which has to run without soxr."""

from fractions import Fraction
from functools import cache

import numpy as np
from scipy.signal import firwin, resample_poly


@cache
def _lowpass(factor: int) -> np.ndarray:
    return firwin(96 * factor + 1, 0.95 / factor, window=("kaiser", 9)).astype(np.float32)


def resample(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    """(samples,) -> (samples * new_rate / rate,), rounded up."""
    if rate == new_rate:
        return samples
    up, down = Fraction(new_rate, rate).as_integer_ratio()
    return resample_poly(samples, up, down, window=_lowpass(max(up, down)))
