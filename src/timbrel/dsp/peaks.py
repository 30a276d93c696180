"""What the waveform shows of clipping and clicks, and a mel does not."""

import numpy as np

from timbrel.dsp.arrays import windows
from timbrel.dsp.melspec import FFT, HOP

PEAK_FEATURES = 2


def peak_shape(samples: np.ndarray) -> np.ndarray:
    """(..., samples) -> (..., frames, 2), for the middle half of each STFT frame.

    They are the log crest factor and the share of samples at the extremes, at any level.
    """
    frames = windows(samples[..., HOP:-HOP], FFT // 2, HOP)
    top, bottom = frames.max(axis=-1, keepdims=True), frames.min(axis=-1, keepdims=True)
    scaled = (frames - (top + bottom) / 2) / ((top - bottom) / 2 + 1e-20)
    crest = -np.log(scaled.std(axis=-1).clip(min=0.04))
    flat_share = (abs(scaled) > 0.9).mean(axis=-1, dtype=np.float32)
    return np.stack([3 * (crest - 1), 8 * flat_share], axis=-1)
