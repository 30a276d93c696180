"""A look-ahead limiter, for audio that has to leave before its peak is known."""

from collections.abc import Iterable, Iterator

import numpy as np

from timbrel.dsp.loudness import true_peaks

ATTACK_S, HOLD_S = 0.005, 0.016  # the hold outlasts a deep voice's period


def limited(
    blocks: Iterable[np.ndarray], rate: int, ceiling: float, true_peak: bool = False
) -> Iterator[np.ndarray]:
    """Keep (channels, samples) blocks within the ceiling. Audio that is within it is untouched."""
    from scipy.ndimage import minimum_filter1d, uniform_filter1d  # slow to import, seldom needed

    ahead, hold = 2 * round(ATTACK_S * rate / 2), 2 * round(HOLD_S * rate / 2)
    span = ahead + hold + 1

    def scaled(samples: np.ndarray) -> np.ndarray:
        if (peaks := abs(samples).max(axis=0)).max() <= ceiling / (2 if true_peak else 1):
            return samples
        peaks = true_peaks(samples) if true_peak else peaks
        allowed = ceiling / peaks.clip(min=ceiling).astype(np.float64)
        lowest = minimum_filter1d(allowed, span, origin=hold - span // 2, mode="nearest")
        gain = uniform_filter1d(lowest, ahead + 1, origin=ahead // 2, mode="nearest")
        return (samples * gain).astype(np.float32)

    held, sent = None, 0  # `sent` held samples are only there as context
    for block in blocks:
        held = block if held is None else np.concatenate([held, block], axis=1)
        if (ready := held.shape[1] - ahead * (2 if true_peak else 1)) > sent:
            yield scaled(held)[:, sent:ready]
            held, sent = held[:, max(0, ready - span) :], min(ready, span)
    if held is not None and held.size:
        yield scaled(held)[:, sent:]
