"""A random chain of faults, in the order in which a recording meets them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from timbrel.degradations import distortions, filters, noises, paper
from timbrel.documents import Settings

type Noise = Callable[[int, int, Generator], np.ndarray]  # (length, rate, rng) -> samples
type Fault = Callable[[np.ndarray, int, Generator], np.ndarray]  # (samples, rate, rng) -> samples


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
    booth: float = 0
    knocks: float = 0
    grain: float = 0
    gate: float = 0
    telephone: float = 0
    glitch: float = 0
    alias: float = 0
    paper: float = 0  # SelfRemaster's own pre-training fault


def adding(noise: Noise, level: float, least_snr_db: float, most_snr_db: float) -> Fault:
    def add(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
        sound = noise(len(samples), rate, rng)
        snr_db = rng.triangular(least_snr_db, least_snr_db + 7, most_snr_db)
        return samples + sound * (level * 10 ** (-snr_db / 20) / filters.rms(sound))

    return add


def faults(level: float, ambience: Noise = noises.hiss) -> dict[str, Fault]:
    """Each by its name, in order. Noises are set against `level`, the RMS of sounding speech."""
    return {
        "room": filters.reverberate,
        "booth": filters.booth,
        "ambience": adding(ambience, level, -1, 36),
        "knocks": adding(noises.knocks, level, 2, 30),
        "colour": lambda samples, rate, rng: filters.colour(samples, rate, rng, 6),
        "thin": filters.thin,
        "clip": distortions.clip,
        "grain": distortions.grain,
        "hum": adding(noises.hum, level, 5, 40),
        "whistle": adding(noises.whistle, level, 10, 45),
        "crackle": adding(noises.crackle, level, 8, 38),
        "hiss": adding(noises.hiss, level, 5, 45),
        "gate": distortions.gate,
        "glitch": distortions.glitch,
        "muffle": filters.muffle,
        "band_limit": filters.band_limit,
        "telephone": filters.telephone,
        "mu_law": distortions.mu_law,
        "alias": distortions.alias,
        "codec": distortions.codec,
        "paper": _paper_fault,
    }


def _paper_fault(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    damaged = paper.randomly_quantised(samples, rate, rng)
    return damaged * (filters.rms(samples) / filters.rms(damaged))


def degrade(
    speech: np.ndarray,
    rate: int,
    rng: Generator,
    odds: FaultOdds,
    level: float,
    ambiences: Sequence[Noise] = (noises.hiss,),
) -> np.ndarray:
    """Damage mono speech whose RMS, when it sounds, is `level`."""
    if rng.random() < odds.none:
        return speech
    ambience = ambiences[int(rng.integers(len(ambiences)))]
    chain = [(getattr(odds, name), fault) for name, fault in faults(level, ambience).items()]
    chain.append((odds.hiss, adding(noises.hiss, level, 30, 75)))  # the floor of the last copy
    for chance, fault in chain:
        if rng.random() < chance:
            speech = fault(speech, rate, rng).astype(np.float32, copy=False)
    return speech
