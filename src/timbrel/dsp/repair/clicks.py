"""Clicks: short, lone bursts in the error of a linear predictor. Their samples are interpolated.

The method is least-squares autoregressive interpolation (Janssen, Veldhuis and Vries, 1986).
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from timbrel.dsp.arrays import windows

ORDER, FINE_ORDER = 24, 64  # of the predictors that find clicks, and that fill them in
BLOCK_S, CELL_S = 0.04, 0.0005
LONGEST, AROUND = 6, 32  # cells; the second is over a period of any voice
ISOLATION = 3.5  # how far a click's error exceeds any around it
BEYOND_DOUBT = 15
MOST_GROWTH = 2  # of the sound from before a click to after it; more is the start of a note or word


class Click(NamedTuple):
    start: int
    stop: int
    size: float  # the peak of the predictor's error


def _predictors(autocorrelation: np.ndarray, whitening: float) -> np.ndarray:
    """(..., order + 1) -> the filters that give the error, in the same shape."""
    lags = autocorrelation.astype(np.float64)
    lags[..., 0] = lags[..., 0] * (1 + whitening) + 1e-20
    places: np.ndarray = np.arange(lags.shape[-1] - 1)
    toeplitz = lags.take(abs(places[:, None] - places), axis=-1)
    taps = np.linalg.solve(toeplitz, lags[..., 1:, None])[..., 0]
    return np.concatenate([np.ones_like(taps[..., :1]), -taps], axis=-1)


def _prediction_error(samples: np.ndarray, rate: int) -> np.ndarray:
    size = 2 ** round(np.log2(BLOCK_S * rate))
    hop = size - ORDER
    blocks = windows(np.pad(samples, (ORDER, -len(samples) % hop), "edge"), size, hop)
    power = abs(fft.rfft(blocks * np.hanning(size).astype("f4"))) ** 2
    filters = _predictors(fft.irfft(power)[:, : ORDER + 1], 1e-4).astype("f4")
    return fft.irfft(fft.rfft(blocks) * fft.rfft(filters, size))[:, ORDER:].ravel()


def find_clicks(samples: np.ndarray, rate: int, least: float) -> list[Click]:
    """Those in (samples,) whose size is over `least`."""
    cell = round(CELL_S * rate)
    if (cells := len(samples) // cell) < 3 * AROUND:
        return []
    error = abs(_prediction_error(samples, rate)[: cells * cell])
    peaks = np.maximum.reduceat(error, np.arange(0, len(error), cell))
    # Each row is a cell, with those before it and after it.
    rows = windows(peaks, 2 * AROUND + LONGEST)
    first = np.flatnonzero(rows[:, AROUND] > np.maximum(least / 2, 2 * rows[:, AROUND - 1]))
    before, burst, after = (
        part.max(axis=1) for part in np.split(rows[first], [AROUND, AROUND + LONGEST], axis=1)
    )
    around = np.maximum(before, after)
    lone = (burst > np.maximum(least, ISOLATION * around)) & (rows[first, AROUND] > 1.5 * around)
    clicks = []
    for place, size, usual in zip(first[lone] * cell, burst[lone], around[lone], strict=True):
        at, end = place + AROUND * cell, place + (AROUND + LONGEST) * cell
        growth = samples[end : end + AROUND * cell].std() / (samples[place:at].std() + size / 400)
        if growth < MOST_GROWTH or size > BEYOND_DOUBT * usual:
            spoilt = at + np.flatnonzero(error[at:end] > usual)
            clicks.append(Click(spoilt[0] - cell // 4 - 1, spoilt[-1] + cell // 2 + 1, float(size)))
    return clicks


def interpolate(samples: np.ndarray, rate: int, click: Click) -> None:
    """Put in the click's place the likeliest samples, given those around it and its own size."""
    start, stop = click.start, click.stop
    reach = (AROUND - 2) * round(CELL_S * rate)
    order, window = min(FINE_ORDER, reach // 4), np.hanning(reach)
    sides = np.array([samples[start - reach : start], samples[stop : stop + reach]], np.float64)
    offset = sides.mean()
    power = abs(fft.rfft((sides - offset) * window, 2 * reach)) ** 2 / (window @ window)
    lags = fft.irfft(power.mean(axis=0))[: order + 1]
    taps = _predictors(lags, 1e-7)
    kernel, gap = np.correlate(taps, taps, "full"), np.arange(stop - start)
    toeplitz = np.pad(kernel[order:], (0, len(gap)))[abs(gap[:, None] - gap)]
    toeplitz[gap, gap] += taps @ lags / click.size**2
    errors = np.convolve(samples[start - order : stop + order] - offset, kernel, "valid")
    samples[start:stop] -= np.linalg.solve(toeplitz, errors)
