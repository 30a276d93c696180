"""Speaker perturbation (VTLP and EQ) of a source-filter converter's (frames, features)."""

import numpy as np
from numpy.random import Generator

from timbrel.degradations.filters import log_uniform
from timbrel.dsp.logmel import NATIVE
from timbrel.dsp.voice import warping, without_harmonics
from timbrel.runtime.conversion.features import FLOOR
from timbrel.training.recipe import DataSettings

BANDS = NATIVE.bands
PERTURBED = 0.5  # the share of the inputs in another voice that are perturbed as well


def _curve(rng: Generator, knots: int | np.integer) -> np.ndarray:
    """(BANDS,): a random smooth curve of about unit spread."""
    return np.interp(np.linspace(0, knots - 1, BANDS), range(knots), rng.standard_normal(knots))


def _equalised(envelope: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The floor stays where it is, and the level of the low bands about so."""
    audible = ((envelope - FLOOR) / 1.5).clip(0, 1)
    return np.maximum(envelope + audible * (gains - gains[..., 4:30].mean()), FLOOR)


def as_another_speaker(
    clips: list[np.ndarray], rng: Generator, sizes: tuple[float, float], eq_db: float
) -> list[np.ndarray]:
    """One change of size, pitch and microphone for all the clips, which makes a new speaker."""
    factor = log_uniform(rng, *sizes)
    warp, gains = warping(factor), _curve(rng, rng.integers(3, 16)) * eq_db / 8.686
    changed = [clip.copy() for clip in clips]
    for clip in changed:
        clip[:, :BANDS] = _equalised(clip[:, :BANDS] @ warp, gains)
        clip[:, BANDS] += np.log2(factor) * clip[:, BANDS + 1]
    return changed


def perturb_speaker(clip: np.ndarray, rng: Generator) -> np.ndarray:
    """The same words and pitch, in an envelope that no longer says whose they are."""
    envelope = clip[:, :BANDS] @ warping(np.exp(rng.uniform(-0.2, 0.2) + 0.04 * _curve(rng, 6)))
    if rng.random() < 0.4:  # a higher voice shows less of its envelope
        pitch = np.full(len(clip), rng.uniform(120, 300) / NATIVE.rate)
        envelope = without_harmonics(envelope, pitch)
    shape = envelope - envelope.mean(axis=0)
    shape -= shape.mean(axis=1, keepdims=True)
    causes, effects = (np.stack([_curve(rng, knots) for _ in range(5)]) for knots in (8, 14))
    by_sound = 0.17 * np.tanh(shape @ causes.T / 15) @ effects
    gains = 0.55 * _curve(rng, rng.integers(3, 20)) + by_sound + rng.uniform(-0.2, 0.15) * shape
    if rng.random() < 0.3:
        gains -= (np.arange(BANDS) - rng.uniform(64, 95)).clip(0, 8)  # a band limit, from 4 kHz up
    envelope = _equalised(envelope, gains)
    if rng.random() < 0.3:
        floor = rng.uniform(-7, -3.5) + 0.5 * _curve(rng, 4) - np.linspace(-1, 1, BANDS)
        envelope = np.logaddexp(envelope, floor + 0.2 * rng.standard_normal(envelope.shape))
    return np.column_stack([envelope, clip[:, BANDS:]]).astype(np.float32)


def varied_pair(
    source: np.ndarray,
    target: np.ndarray,
    reference: np.ndarray,
    rng: Generator,
    data: DataSettings,
) -> dict[str, np.ndarray]:
    """An example from one crop in two voices. The input takes the target's pitch."""
    target, reference = as_another_speaker([target, reference], rng, data.speed, data.eq_db)
    features = perturb_speaker(source, rng) if rng.random() < PERTURBED else source.copy()
    features[:, -2:] = target[:, -2:]
    return {"features": features, "reference": reference, "target": target}
