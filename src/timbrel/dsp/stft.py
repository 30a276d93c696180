"""The short-time Fourier transform: a Hann window, a quarter of it as the hop, and no padding.

So T frames span T + 3 hops.
"""

from functools import cache

import numpy as np

from timbrel.dsp.arrays import Array, library, like, windows
from timbrel.dsp.melspec import FFT

OVERLAP = 4


@cache
def _windows(size: int) -> tuple[np.ndarray, np.ndarray]:
    """For analysis and for synthesis. Four squared Hann windows sum to 1.5.

    Only numpy's normalised transforms stay in float32, so these undo the normalisation.
    """
    hann = np.hanning(size + 1)[:-1].astype(np.float32)
    return hann * size**0.5, hann / size**0.5 / 1.5


def transform(samples: Array, window: np.ndarray, hop: int) -> Array:
    """The orthonormal FFT of each windowed frame: (..., samples) -> (..., frames, bins)."""
    if isinstance(samples, np.ndarray):
        frames = windows(samples, len(window), hop)
    else:
        frames = samples.unfold(-1, len(window), hop)
    return library(samples).fft.rfft(frames * like(window, samples), norm="ortho")


def stft(samples: Array, size: int = FFT) -> Array:
    """(..., samples) -> complex (..., frames, size / 2 + 1)."""
    return transform(samples, _windows(size)[0], size // OVERLAP)


def istft(spectrum: Array) -> Array:
    """Complex (..., frames, bins) -> (..., samples). Three hops at each end fade out."""
    xp = library(spectrum)
    if xp is not np:  # cuFFT, unlike a CPU's transform, may let the end bins' imaginary parts in
        inner = like(np.pad(np.ones(spectrum.shape[-1] - 2, "f4"), 1), spectrum)
        spectrum = xp.complex(spectrum.real, spectrum.imag * inner)
    frames = xp.fft.irfft(spectrum, norm="ortho")
    *batch, count, size = frames.shape
    frames *= like(_windows(size)[1], frames)
    quarters = frames.reshape(*batch, count, OVERLAP, -1)
    shape = (*batch, count + OVERLAP - 1, size // OVERLAP)
    hops = xp.zeros(shape, dtype=frames.dtype, device=frames.device)
    for shift in range(OVERLAP):
        hops[..., shift : shift + count, :] += quarters[..., shift, :]
    return hops.reshape(*batch, -1)


def without_dc(spectrum: np.ndarray, strength: float = 1) -> np.ndarray:
    """(..., bins), changed in place. A DC offset lies in the first two."""
    spectrum[..., 1] += spectrum[..., 0] * (strength / 2)
    spectrum[..., 0] *= 1 - strength
    return spectrum
