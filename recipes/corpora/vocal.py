"""Singing, laughter, cries and applause. Most of it is made from speech, by WORLD.

Each speaker's name starts with the label that the classifier learns: `singing/` or `other/`.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from recipes.corpora import librispeech, music, noise, speechocean, studio
from recipes.corpora.sources import Package, Source
from recipes.workshop import Workshop
from timbrel import world
from timbrel.audio.mono import mono_blocks
from timbrel.audio.read import AudioFile
from timbrel.degradations import filters, rooms
from timbrel.degradations.filters import log_uniform
from timbrel.training.data.corpus import RATE, Corpus
from timbrel.training.data.prepare import Entry
from timbrel.training.data.sampler import Sampler, clips_of

VOCOBOX = Source(
    "vocobox/human-voice-dataset",
    "77248fc69fd93c40a69d49c0cade4144c5d7a9f4",
    "MIT",
    "Vocobox's sung notes",
)
ACTORS = Source(
    "n8bot/tortoise-tts",
    "3c942ef440fe67f052efb71ace3ef8a5b4d6142f",
    "CC BY 4.0",
    "Super Dialogue Audio Pack, by Dillon Becker",
)
EFFECTS_FONT = Package("fluid-soundfont-gs", "3.1-5.3", "MIT", "FluidR3, by Frank Wen")
SONGS, LAUGHS, AUDIENCES, SOLOS = 300, 160, 110, 160
STEP_S, HOP = 0.01, RATE // 100
SECONDS = 7


def _talk(shop: Workshop) -> Sampler:
    builders = librispeech.train, speechocean.train, studio.train
    return Sampler(clips_of([Corpus(shop.corpus(build)) for build in builders]))


def _analysed(talk: Sampler, rng: Generator, seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """Speech that has vowels in it: its (frames,) pitch in Hz, and (frames, bins) envelope."""
    centres = np.arange(0, int(seconds * RATE), HOP)
    while True:
        crop = talk.draw(rng, int(seconds * RATE), log_uniform(rng, 0.9, 1.15), centres)
        if np.mean(crop.pitch > 0) > 0.3:
            hz = crop.pitch.astype(np.float64) * RATE
            return hz, world.power_envelope(crop.samples, RATE, hz, STEP_S)


def _wander(rng: Generator, frames: int, width: float) -> np.ndarray:
    curve = gaussian_filter1d(rng.standard_normal(frames), width)
    return curve / curve.std()


def _song(talk: Sampler, rng: Generator) -> np.ndarray:
    """Each syllable's vowel is held on a note of a scale."""
    spoken, envelope = _analysed(talk, rng, 4)
    loudness = gaussian_filter1d(np.log(envelope[:, 10:100].sum(axis=1)), 2)
    inner, loud = loudness[1:-1], np.quantile(loudness, 0.9)
    crests = (inner > loudness[:-2]) & (inner >= loudness[2:]) & (inner > loud - 3)
    vowels = 1 + np.flatnonzero(crests & (spoken[1:-1] > 0))
    held, beat = np.ones(len(spoken)), log_uniform(rng, 8, 45)  # in frames
    for vowel in vowels:
        stretch = np.exp(-0.5 * ((np.arange(len(spoken)) - vowel) / 3) ** 2) * (spoken > 0)
        held += stretch * (beat * rng.choice([0.5, 1, 1, 2, 4]) / stretch.sum())
    places = held.cumsum().searchsorted(np.arange(min(held.sum() - 1, SECONDS / STEP_S)))
    scale = np.array(music.SCALES[rng.integers(len(music.SCALES))])
    degrees = np.cumsum(rng.integers(-2, 3, len(vowels) + 1)).clip(-5, 5)
    notes = scale[degrees % len(scale)] + 12 * (degrees // len(scale))
    time = STEP_S * np.arange(len(places))
    tune = gaussian_filter1d(notes[vowels.searchsorted(places - 4)] * 1.0, rng.uniform(1.5, 6))
    swell = (0.5 + 0.5 * _wander(rng, len(time), 30)).clip(0, 1)
    tune += rng.choice([0, 0, 0.4, 1]) * swell * np.sin(2 * np.pi * rng.uniform(4.5, 7) * time)
    tune += rng.uniform(0.1, 0.6) * _wander(rng, len(time), rng.uniform(3, 15))
    tonic = np.median(spoken[spoken > 0]) * log_uniform(rng, 1, 2.6)
    hz = (tonic * 2 ** (tune / 12)).clip(65, 1100) * (spoken[places] > 0)
    sung = np.exp(gaussian_filter1d(np.log(envelope[places]), 1.5, axis=0))
    grain = gaussian_filter(rng.standard_normal(sung.shape), (rng.uniform(1, 6), 12))
    sung *= np.exp(0.5 * grain / grain.std() + 0.5 * _wander(rng, len(time), 10)[:, None])
    hz *= 1 + rng.uniform(0, 0.012) * rng.standard_normal(len(hz))
    return world.synthesise(hz, sung, RATE, STEP_S, breath=log_uniform(rng, 0.01, 0.2))


def _laugh(talk: Sampler, rng: Generator) -> np.ndarray:
    """Bouts of breathy calls on one open vowel, each bout falling in pitch and level."""
    spoken, envelope = _analysed(talk, rng, 1.5)
    openness = envelope[:, 25:70].sum(axis=1) * (spoken > 0)
    vowel = envelope[rng.choice(np.argsort(openness)[-15:])]
    top_hz = np.median(spoken[spoken > 0]) * log_uniform(rng, 1.1, 2.8)
    hz: list[float] = []
    gains: list[float] = []
    while len(hz) < 300:
        period, duty = rng.uniform(14, 28), rng.uniform(0.35, 0.8)
        for call in range(rng.integers(3, 11)):
            phase = np.linspace(0, 1, int(period * rng.uniform(0.85, 1.15)))
            arch = np.sin(np.pi * (phase / duty).clip(max=1))
            pitch = (
                top_hz * 0.96**call * rng.lognormal(0, 0.1) * (0.85 + rng.uniform(0, 0.35) * arch)
            )
            hz += list(pitch * (phase < duty) * (rng.random() < 0.88))
            gains += list(0.9**call * rng.lognormal(0, 0.3) * (arch + log_uniform(rng, 0.03, 0.2)))
        gasp = np.hanning(rng.integers(15, 45))
        hz += [0] * len(gasp)
        gains += list(1e-3 + gasp * log_uniform(rng, 0.02, 0.3))
    jitter = 1 + rng.uniform(0.005, 0.05) * rng.standard_normal(len(hz))
    power = np.square(gains)[:, None] * vowel
    return world.synthesise((hz * jitter).clip(0, 1100), power, RATE, STEP_S, rng.uniform(0.1, 0.6))


def _clapping(rng: Generator) -> np.ndarray:
    """One pair of hands."""
    times = np.cumsum(rng.normal(1, 0.08, 40)) * rng.uniform(0.17, 0.35) * RATE
    hits = np.zeros(SECONDS * RATE, np.float32)
    places = times[times < len(hits)].astype(int)
    hits[places] = rng.lognormal(0, 0.3, len(places))
    centre = log_uniform(rng, 700, 2800)
    clap = rng.standard_normal(480) * np.exp(-np.arange(480) / rng.uniform(25, 90))
    clap = filters.shape(clap, RATE, lambda hz: 1 / (1 + 2 * np.log(hz / centre) ** 2))
    return np.convolve(hits, clap.astype("f4"), "same")


def _audience(laughs: list[np.ndarray], rng: Generator) -> np.ndarray:
    length, count = int(rng.uniform(2.5, SECONDS) * RATE), int(log_uniform(rng, 3, 40))
    claps = rng.choice([0, 0, 0.3, 1])  # the share of people who do
    crowd = np.zeros(length, np.float32)
    for _ in range(count):
        one = _clapping(rng) if rng.random() < claps else laughs[rng.integers(len(laughs))]
        one = np.resize(np.roll(one, rng.integers(len(one))), length)
        crowd += one * (rng.lognormal(0, 0.6) / filters.rms(one))
    time = np.linspace(0, 1, length)
    swell = (time / rng.uniform(0.02, 0.15)).clip(max=1) * (1 - time) ** rng.uniform(0.2, 1)
    return rooms.reverberate(crowd * swell, RATE, rng)


def singing(shop: Workshop) -> Iterator[Entry]:
    talk, rng = _talk(shop), np.random.default_rng(0)
    yield from (shop.entry(_song(talk, rng), f"singing/{n // 4}", n) for n in range(SONGS))
    paths = sorted(VOCOBOX.folder(shop.copies).glob("data/voices/*/*/exports/mono/*.wav"))
    notes = [np.concatenate(list(mono_blocks(AudioFile(path), RATE))) for path in paths]
    for number in range(40):
        tune = np.concatenate([notes[each] for each in rng.integers(len(notes), size=12)])
        yield shop.entry(tune[: SECONDS * RATE], f"singing/vocobox-{number // 8}", number)


def _sampled(shop: Workshop) -> Iterator[Entry]:
    """The sound fonts' recorded laughs and applause, at several pitches."""
    effects = next(EFFECTS_FONT.folder(shop.copies).glob("sounds/sf2/*.sf2"))
    for font, bank in [(effects, 1), *((each, 0) for each in music.fonts(shop))]:
        events = music.choose(program=126, bank=bank)
        for number in range(6):
            events += music.note(0, 53 + 3 * number, 6 * number + 0.01, 6 * number + 4)
        samples = music.played(events, font, shop.audio / f"{font.stem}-crowd.wav")
        for number in range(6):
            take = np.trim_zeros(samples[6 * number * RATE :][: 4 * RATE].round(5))
            yield shop.entry(take, f"other/{font.stem}-{number // 2}", number)


def other(shop: Workshop) -> Iterator[Entry]:
    talk, rng = _talk(shop), np.random.default_rng(1)
    laughs = [_laugh(talk, rng) for _ in range(LAUGHS)]
    yield from (shop.entry(each, f"other/laugh-{n // 8}", n) for n, each in enumerate(laughs))
    for number in range(AUDIENCES):
        yield shop.entry(_audience(laughs, rng), f"other/audience-{number // 4}", number)
    yield from _sampled(shop)
    yield from _cries(shop)


def _cries(shop: Workshop) -> Iterator[Entry]:
    for path in sorted(noise.EFFECTS.folder(shop.copies).glob("sounds/*laugh*.ogg")):
        yield Entry(path, f"other/{path.stem}")
    for path in sorted(ACTORS.folder(shop.copies).glob("tortoise/voices/sdap_*/extra/d*.wav")):
        yield Entry(path, f"other/{path.parent.parent.name}")


def solo(shop: Workshop) -> Iterator[Entry]:
    """One dry voice that sings, laughs or cries out, which a restorer must not take for noise."""
    talk, rng = _talk(shop), np.random.default_rng(2)
    for number in range(SOLOS):
        make = _laugh if number % 2 else _song
        yield shop.entry(make(talk, rng), f"solo/{number // 4}", number)
    yield from _cries(shop)


def acted(shop: Workshop) -> Iterator[Entry]:
    """Lively speech, which is neither."""
    paths = sorted(ACTORS.folder(shop.copies).glob("tortoise/voices/sdap_*/*.wav"))
    return (Entry(path, path.parent.name) for path in paths)
