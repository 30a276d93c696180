"""Mel-cepstra, in which ln|H| = Σ c_m cos(m · warped ω)."""

import numpy as np
from scipy.fft import dct

from timbrel.dsp.melspec import BINS, MelSpec, interpolation

WARP = 0.455  # the all-pass constant that follows the mel scale at 22,050 Hz


def _warped(angles: np.ndarray, warp: float) -> np.ndarray:
    return angles + 2 * np.arctan(warp * np.sin(angles) / (1 - warp * np.cos(angles)))


def mel_cepstra(power: np.ndarray, order: int) -> np.ndarray:
    """(frames, bins) -> (frames, order + 1)."""
    points = 512
    linear = _warped(np.pi * (np.arange(points) + 0.5) / points, -WARP)
    log_gain = 0.5 * np.log(power) @ interpolation(np.linspace(0, np.pi, power.shape[1]), linear)
    return dct(log_gain)[:, : order + 1] / points / np.r_[2, np.ones(order)]


def cepstra_to_bands(spec: MelSpec, order: int) -> np.ndarray:
    """The (order + 1, bands) matrix that gives ln|H| at each band's centre."""
    angles = _warped(np.pi * spec.centre_bins() / (BINS - 1), WARP)
    return np.cos(np.arange(order + 1)[:, None] * angles).astype(np.float32)
