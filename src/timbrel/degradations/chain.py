"""A random chain of faults, in the order in which a recording meets them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from timbrel.degradations import distortions, filters, noises
from timbrel.documents import Settings

Noise = Callable[[int, int, Generator], np.ndarray]  # (length, rate, rng) -> samples


class FaultOdds(Settings):
    """The chance of each fault. They are independent, so several often come at once."""

    none: float = 0.07  # the chance that the whole chain is skipped
    room: float = 0.3
    ambience: float = 0.45
    colour: float = 0.2
    thin: float = 0.22
    clip: float = 0.17
    hum: float = 0.1
    whistle: float = 0.07
    crackle: float = 0.12
    hiss: float = 0.25
    muffle: float = 0.17
    band_limit: float = 0.35
    mu_law: float = 0.09
    codec: float = 0.1


def degrade(
    speech: np.ndarray,
    rate: int,
    rng: Generator,
    odds: FaultOdds,
    level: float,
    ambiences: Sequence[Noise] = (noises.hiss,),
) -> np.ndarray:
    """Damage mono speech. Noises are set against `level`, the RMS of the speech when it sounds."""

    def adding(noise: Noise, least_snr_db: float, most_snr_db: float) -> Callable[..., np.ndarray]:
        def add(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
            sound = noise(len(samples), rate, rng)
            snr_db = rng.triangular(least_snr_db, least_snr_db + 7, most_snr_db)
            return samples + sound * (level * 10 ** (-snr_db / 20) / filters.rms(sound))

        return add

    if rng.random() < odds.none:
        return speech
    chain: list[tuple[float, Callable[..., np.ndarray]]] = [
        (odds.room, filters.reverberate),
        (odds.ambience, adding(ambiences[int(rng.integers(len(ambiences)))], -1, 36)),
        (odds.colour, lambda samples, rate, rng: filters.colour(samples, rate, rng, 6)),
        (odds.thin, filters.thin),
        (odds.clip, distortions.clip),
        (odds.hum, adding(noises.hum, 5, 40)),
        (odds.whistle, adding(noises.whistle, 10, 45)),
        (odds.crackle, adding(noises.crackle, 8, 38)),
        (odds.hiss, adding(noises.hiss, 5, 45)),
        (odds.muffle, filters.muffle),
        (odds.band_limit, filters.band_limit),
        (odds.mu_law, distortions.mu_law),
        (odds.codec, distortions.codec),
        (odds.hiss, adding(noises.hiss, 30, 75)),  # the floor of the last copy
    ]
    for chance, fault in chain:
        if rng.random() < chance:
            speech = fault(speech, rate, rng).astype(np.float32, copy=False)
    return speech
