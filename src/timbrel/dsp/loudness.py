"""Loudness as ITU-R BS.1770 defines it, and the peaks between samples."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

FRAME_S, FRAMES_A_BLOCK = 0.1, 4
OFFSET_DB, ABSOLUTE_GATE, RELATIVE_GATE = -0.691, -70, -10
OVERSAMPLING = 4


def k_weighting(rate: int) -> np.ndarray:
    """Second-order sections: the standard's two filters for 48 kHz, moved to any rate."""

    def poles(hz: float, q: float) -> tuple[float, list[float]]:
        k = np.tan(np.pi * hz / rate)
        return k, [1 + k / q + k**2, 2 * (k**2 - 1), 1 - k / q + k**2]

    q, high = 0.7071752, 10 ** (3.9998439 / 20)
    k, shelf = poles(1681.97445, q)
    middle = high**0.49966677 * k / q
    zeros = [high + middle + k**2, 2 * (k**2 - high), high - middle + k**2]
    _, cut = poles(38.135471, 0.500327)
    return np.array([np.r_[zeros, shelf] / shelf[0], np.r_[1, -2, 1, np.divide(cut, cut[0])]])


def framed(blocks: Iterable[np.ndarray], rate: int) -> Iterator[np.ndarray]:
    """(channels, samples) blocks -> (channels, frames, samples). Zeros fill the last frame."""
    size, held = round(FRAME_S * rate), None
    for block in blocks:
        held = block if held is None else np.concatenate([held, block], axis=1)
        whole, held = np.split(held, [held.shape[1] // size * size], axis=1)
        yield whole.reshape(len(whole), -1, size)
    if held is not None and held.size:
        yield np.pad(held, ((0, 0), (0, size - held.shape[1])))[:, None]


def frame_powers(blocks: Iterable[np.ndarray], rate: int) -> np.ndarray:
    """(channels, frames): the K-weighted mean squares."""
    from scipy.signal import sosfilt  # slow to import

    def weighted() -> Iterator[np.ndarray]:
        sections, state = k_weighting(rate), None
        for block in filter(np.size, blocks):
            state = np.zeros((2, len(block), 2)) if state is None else state
            # The offset keeps silence clear of denormal numbers, and is filtered out.
            block, state = sosfilt(sections, block + 1e-12, zi=state)
            yield block**2

    return np.concatenate([each.mean(axis=2) for each in framed(weighted(), rate)], axis=1)


def integrated(powers: np.ndarray) -> float | None:
    """The LUFS of (frames,) powers, summed over the channels. Silence has none."""
    size = min(FRAMES_A_BLOCK, len(powers))
    blocks = np.convolve(powers, np.ones(size) / size, "valid")
    if not len(blocks := blocks[blocks > 10 ** ((ABSOLUTE_GATE - OFFSET_DB) / 10)]):
        return None
    gated = blocks[blocks > blocks.mean() * 10 ** (RELATIVE_GATE / 10)]
    return float(OFFSET_DB + 10 * np.log10(gated.mean()))


def true_peaks(samples: np.ndarray) -> np.ndarray:
    """(channels, samples) -> (samples,): the highest of any channel from each to the next."""
    fine = abs(soxr.resample(np.ascontiguousarray(samples.T), 1, OVERSAMPLING))
    return np.maximum(fine.reshape(samples.shape[1], -1).max(axis=1), abs(samples).max(axis=0))
