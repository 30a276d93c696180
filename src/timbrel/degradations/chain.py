"""A random chain of faults, in the order in which a recording meets them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from timbrel.degradations import codecs, distortions, filters, noises, paper, rooms
from timbrel.degradations.noises import Noise
from timbrel.documents import Settings

type Fault = Callable[[np.ndarray, int, Generator], np.ndarray]  # (samples, rate, rng) -> samples


class FaultProbabilities(Settings):
    """The probability of each fault. They are independent, so several often come at once."""

    none: float = 0.07  # that the whole chain is skipped
    room: float = 0.3
    ambience: float = 0.45
    eq: float = 0.2
    highpass: float = 0.22
    clip: float = 0.17
    hum: float = 0.1
    whistle: float = 0.07
    crackle: float = 0.12
    hiss: float = 0.25
    lowpass: float = 0.17
    band_limit: float = 0.35
    mu_law: float = 0.09
    codec: float = 0.1
    small_room: float = 0
    knocks: float = 0
    noise_floor: float = 0
    wind: float = 0
    compression: float = 0
    grain: float = 0
    gate: float = 0
    telephone: float = 0
    glitch: float = 0
    alias: float = 0
    echo: float = 0
    din: float = 0  # ambience about as loud as the speech
    colour: float = 0
    radio: float = 0
    paper: float = 0  # SelfRemaster's own pre-training fault

    def repeated(self, times: float) -> "FaultProbabilities":
        """As if the recording had run these risks that many times."""
        return self.model_copy(update={k: 1 - (1 - p) ** times for k, p in self} | {"none": 0})

    def just_one(self, rng: Generator) -> "FaultProbabilities":
        """One fault for certain, drawn by these probabilities, and no other."""
        risks = dict(self) | {"none": 0}
        chosen = rng.choice(list(risks), p=np.divide(list(risks.values()), sum(risks.values())))
        return self.model_copy(update={name: float(name == chosen) for name in risks})


def at_level(sound: np.ndarray, level: float, db: float) -> np.ndarray:
    """The sound, scaled to an RMS of `db` over `level`."""
    return sound * (level * 10 ** (db / 20) / filters.rms(sound))


def adding(noise: Noise, level: float, least_snr_db: float, most_snr_db: float) -> Fault:
    def add(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
        sound = noise(len(samples), rate, rng)
        snr_db = rng.triangular(least_snr_db, least_snr_db + 7, most_snr_db)
        return samples + at_level(sound, level, -snr_db)

    return add


def faults(
    level: float, ambience: Noise = noises.hiss, room: rooms.Room = rooms.room_response
) -> dict[str, Fault]:
    """Each by its name, in order. Noises are set against `level`, the RMS of active speech."""
    return {
        "room": partial(rooms.reverberate, room=room),
        "small_room": rooms.small_room,
        "echo": rooms.echo,
        "ambience": adding(ambience, level, -1, 36),
        "din": adding(ambience, level, -7, 12),
        "noise_floor": adding(ambience, level, 15, 48),
        "wind": adding(noises.wind, level, -2, 25),
        "knocks": adding(noises.knocks, level, 2, 30),
        "eq": lambda samples, rate, rng: filters.eq(samples, rate, rng, 6),
        "colour": filters.colour,
        "highpass": filters.highpass,
        "clip": distortions.clip,
        "radio": distortions.radio,
        "grain": distortions.grain,
        "hum": adding(noises.hum, level, 5, 40),
        "whistle": adding(noises.whistle, level, 10, 45),
        "crackle": adding(noises.crackle, level, 8, 38),
        "hiss": adding(noises.hiss, level, 5, 45),
        "compression": distortions.compression,
        "gate": distortions.gate,
        "glitch": distortions.glitch,
        "lowpass": filters.lowpass,
        "band_limit": filters.band_limit,
        "telephone": filters.telephone,
        "mu_law": distortions.mu_law,
        "alias": distortions.alias,
        "codec": codecs.codec,
        "paper": _paper_fault,
    }


def _paper_fault(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    damaged = paper.randomly_quantised(samples, rate, rng)
    return damaged * (filters.rms(samples) / filters.rms(damaged))


def degrade(
    speech: np.ndarray,
    rate: int,
    rng: Generator,
    probabilities: FaultProbabilities,
    level: float,
    ambiences: Sequence[Noise] = (noises.hiss,),
    room: rooms.Room = rooms.room_response,
) -> np.ndarray:
    """Damage mono speech whose RMS, when it sounds, is `level`."""
    if rng.random() < probabilities.none:
        return speech
    ambience = ambiences[int(rng.integers(len(ambiences)))]
    chain = [
        (getattr(probabilities, name), fault)
        for name, fault in faults(level, ambience, room).items()
    ]
    chain.append(
        (probabilities.hiss, adding(noises.hiss, level, 30, 75))
    )  # the floor of the last copy
    for probability, fault in chain:
        if rng.random() < probability:
            speech = fault(speech, rate, rng).astype(np.float32, copy=False)
    return speech
