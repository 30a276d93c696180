"""Simulated faults, with the noises and rooms of a run's corpora."""

from functools import partial

import numpy as np
from numpy.random import Generator

from timbrel.degradations import filters, noises, places, rooms
from timbrel.degradations.chain import degrade
from timbrel.degradations.noises import Noise
from timbrel.dsp.channel import LEVEL
from timbrel.dsp.repair.declipping import declipped
from timbrel.training.data.sampler import Data, Sampler
from timbrel.training.recipe import DataSettings

MEASURED = 0.6  # the share of rooms that are measured ones, where a run has any


def babble(speech: Sampler, length: int, rate: int, rng: Generator) -> np.ndarray:
    talk = [speech.draw(rng, length).samples for _ in range(rng.integers(3, 7))]
    crowd = sum(talk) + sum(np.roll(voice, rng.integers(length))[::-1] for voice in talk)
    return filters.eq(rooms.reverberate(np.asarray(crowd), rate, rng), rate, rng, 4)


def recorded(noise: Sampler, length: int, rate: int, rng: Generator) -> np.ndarray:
    sound = noise.draw_looped(rng, length, filters.log_uniform(rng, 0.6, 1.4))
    bed = noises.hiss(length, rate, rng)
    bed *= filters.log_uniform(rng, 1e-3, 0.7) * filters.rms(sound) / filters.rms(bed)
    return filters.eq(sound, rate, rng, 5) + bed


def measured_room(measured: Sampler, rate: int, rng: Generator) -> np.ndarray:
    corpus, clip = measured.pick(rng)
    recording = corpus.samples(clip, 0, min(clip.length, 2 * rate))
    stretch = np.arange(0, len(recording), filters.log_uniform(rng, 0.75, 1.3))
    stretched = np.interp(stretch, np.arange(len(recording)), recording).astype(np.float32)
    return rooms.measured_response(stretched, rate, rng)


def mended(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Clipped, and then declipped as a file is before the network hears it."""
    limit = filters.log_uniform(rng, 0.04, 0.6) * float(abs(samples).max())
    result = declipped(samples.clip(-limit, limit), abs(samples) > limit, rate)
    return result * (filters.rms(samples) / filters.rms(result))


def damaged(
    speech: np.ndarray, rate: int, data: Data, settings: DataSettings, rng: Generator
) -> np.ndarray:
    """(samples,) of speech at the channel's level -> the same, with random faults."""
    mild = settings.mild and rng.random() < settings.mild
    heard: list[Noise] = [partial(babble, data.clean or data.speech)]
    heard += [partial(recorded, data.noise)] * 2 if data.noise else []
    ambiences: list[Noise] = [noises.hiss, *heard, *[partial(places.place, heard)] * 2]
    room: rooms.Room = rooms.room_response
    if data.rooms and rng.random() < MEASURED:
        room = partial(measured_room, data.rooms)
    faults = settings.mild_faults if mild else settings.faults
    if settings.harsh and rng.random() < settings.harsh:
        faults = faults.repeated(2)
    if settings.single and rng.random() < settings.single:
        faults = settings.faults.just_one(rng)
    mends = settings.declipped and rng.random() < settings.declipped
    if mends and rng.random() < 0.5:  # often it is the only fault
        return mended(speech, rate, rng)
    samples = degrade(speech, rate, rng, faults, LEVEL, ambiences, room)
    return mended(samples, rate, rng) if mends else samples
