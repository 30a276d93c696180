"""How well a mel's voiced frames show evenly spaced harmonics, under a layout of bands.

Under any layout but its own, a voice's harmonics are no longer evenly spaced.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from timbrel.dsp.melspec import MelSpec, blurring

PITCHES_HZ = np.geomspace(72, 1000, 380, dtype=np.float32)[:, None]
HZ = np.arange(0, 9000, 10, dtype=np.float32)
LOBE_HZ, NOISE = 18.5, 0.08  # a harmonic's width, and the level between harmonics
LOWER = 0.65  # the share of the bands in which harmonics can show
MOST_FRAMES = 128
CLEAR = 0.65  # the correlation with a comb of a frame that is clearly voiced
LEAST_PITCHES = 12  # with fewer, it may be a chord or a bell, which can fit any layout by chance


class Combed(NamedTuple):
    """Each frame's best comb: all are (frames,)."""

    pitch: np.ndarray  # its place in PITCHES_HZ
    correlation: np.ndarray
    depth: np.ndarray  # of the frame's ripple, over the comb's


@cache
def _detail(bands: int) -> np.ndarray:
    """(bands, lower bands): takes the formants out of a log-mel."""
    return (np.eye(bands, dtype="f4") - blurring(bands, 2.5))[:, 2 : int(LOWER * bands)]


@cache
def _lobes() -> np.ndarray:
    offsets = HZ - np.maximum(np.rint(HZ / PITCHES_HZ), 1) * PITCHES_HZ
    return np.exp(-0.5 * (offsets / LOBE_HZ).clip(-6, 6) ** 2)


@cache
def _combs(edges_hz: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """(lower bands, pitches), each of unit length; and their lengths before that."""
    corners = zip(edges_hz, edges_hz[1:], edges_hz[2:], strict=False)
    bank = np.array([np.interp(HZ, each, (0, 1, 0)) for each in corners], np.float32).T
    combs = np.log(_lobes() @ bank / (bank.sum(axis=0) + 1e-6) + NOISE) @ _detail(bank.shape[1])
    lengths = np.linalg.norm(combs, axis=1)
    return combs.T / lengths, lengths


@cache
def bands_of(spec: MelSpec) -> tuple[float, ...]:
    return tuple(spec.edges_hz().round(2).tolist())


def loud_frames(logs: np.ndarray) -> np.ndarray:
    """(frames, bands) -> a sample of those that are most likely to be voiced."""
    order = np.argsort(-logs[:, : logs.shape[1] // 2].max(axis=1))[: max(1, len(logs) * 2 // 5)]
    return logs[order[:: -(-len(order) // MOST_FRAMES)]]


def combed(logs: np.ndarray, edges_hz: tuple[float, ...]) -> Combed:
    """`logs` are (frames, bands), in any logarithm."""
    (combs, lengths), ripples = _combs(edges_hz), logs @ _detail(logs.shape[1])
    products = ripples @ combs
    pitch, best = products.argmax(axis=1), products.max(axis=1)
    return Combed(pitch, best / (np.linalg.norm(ripples, axis=1) + 1e-3), best / lengths[pitch])


def is_voice(found: Combed) -> bool:
    return len(set(found.pitch[found.correlation > CLEAR].tolist())) >= LEAST_PITCHES


def advantage(other: Combed, own: Combed) -> float:
    """The log of how much less `other` leaves unexplained, with each pitch counted once.

    It errs on the low side, by two and a half standard errors.
    """
    if not is_voice(other):
        return -float(is_voice(own))
    clear = np.maximum(other.correlation, own.correlation) > CLEAR
    gains = np.log((1.02 - own.correlation[clear] ** 2) / (1.02 - other.correlation[clear] ** 2))
    counts, sums = (np.bincount(other.pitch[clear], each) for each in (None, gains))
    means = sums[counts > 0] / counts[counts > 0]
    return float(means.mean() - 2.5 * means.std() / len(means) ** 0.5)
