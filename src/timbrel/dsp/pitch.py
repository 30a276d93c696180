"""The pitch classes that the networks choose among, and how each looks in a mel."""

import numpy as np

from timbrel.dsp.logmel import averaging
from timbrel.dsp.melspec import BINS, FFT, MelSpec

CLASSES = 216
CLASSES_PER_OCTAVE = 48
LOWEST = 45 / 24000  # in cycles per sample, which serves every sample rate: 45 to 1000 Hz at 24 kHz


def class_of_pitch(cycles_per_sample: np.ndarray) -> np.ndarray:
    """The fractional class; negative for a pitch of 0."""
    return CLASSES_PER_OCTAVE * np.log2(np.maximum(cycles_per_sample, 1e-9) / LOWEST)


def harmonic_ripples(spec: MelSpec) -> np.ndarray:
    """(CLASSES, bands): the peaks and dips that a voice at each pitch leaves in a log-mel."""
    spacing = LOWEST * FFT * 2 ** (np.arange(CLASSES)[:, None] / CLASSES_PER_OCTAVE)
    bins = np.arange(BINS)
    offset = bins - np.maximum(np.rint(bins / spacing), 1) * spacing
    comb = np.exp(-0.5 * (offset / 0.85) ** 2) + 0.05  # the window's main lobe over some noise
    ripples = np.log(averaging(spec)(comb))
    width = np.maximum(0.7 * spacing[:, :, None], np.gradient(spec.centre_bins())[:, None])
    near = np.exp(-0.5 * ((spec.centre_bins()[:, None] - spec.centre_bins()) / width) ** 2)
    return (ripples - np.einsum("cbn,cn->cb", near, ripples) / near.sum(axis=2)).astype("f4")
