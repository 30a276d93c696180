"""The fixed validation sets, on which all choosing is done. `timbrel.evaluation.sets` scores them.

They hold only the speakers, rooms and noises that the builders in corpora/ hold out.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from recipes.corpora import common_voice, kokoro, librispeech, noise, rooms, studio, unseen
from recipes.corpora.pauses import trimmed
from recipes.workshop import Builder, Workshop
from timbrel.audio.buffer import Audio
from timbrel.degradations.chain import faults
from timbrel.dsp.channel import LEVEL, active_rms
from timbrel.dsp.resample import resample
from timbrel.evaluation.distill_mos import WINDOW_S
from timbrel.files import staged_folder
from timbrel.training.data.corpus import RATE, Corpus
from timbrel.training.data.sampler import Sampler, clips_of
from timbrel.training.tasks.restoration import damage

type Files = Iterator[tuple[str, np.ndarray]]  # each by its path in the set, without a suffix

LONGEST = round(WINDOW_S * RATE)
DAMAGE = {
    "room": ["room", "noise_floor"],
    "noise": ["ambience", "noise_floor"],
    "babble": ["ambience"],
    "clipped": ["clip"],
    "muffled": ["lowpass"],
    "phone": ["telephone", "mu_law"],
    "disc": ["highpass", "crackle", "hiss", "band_limit"],
    "home": ["small_room", "noise_floor", "eq", "compression", "codec"],
    "several": ["room", "ambience", "clip", "band_limit", "codec"],
}
OLD_DAMAGE = {
    "radio": ["radio", "hum", "hiss", "telephone"],
    "tape": ["small_room", "colour", "hum", "hiss", "band_limit"],
    "hall": ["room", "grain", "hum", "noise_floor", "lowpass"],
}


def _set(shop: Workshop, name: str, files: Callable[[Workshop], Files]) -> Path:
    if not (folder := shop.folder / "validation" / name).exists():
        with staged_folder(folder) as draft:
            for path, samples in files(shop):
                Audio(samples, RATE).save(draft / f"{path}.flac")
    return folder


def _speech(shop: Workshop, build: Builder, count: int) -> dict[str, list[np.ndarray]]:
    """Each speaker's `count` longest clips, cut to LONGEST, at the channel's level."""
    corpus, speech = Corpus(shop.corpus(build)), {}
    for speaker, own in groupby(corpus.index.clips, lambda clip: clip.speaker):
        clips = sorted(own, key=lambda clip: -clip.length)[:count]
        pieces = [trimmed(corpus.samples(clip, 0, clip.length))[:LONGEST] for clip in clips]
        speech[speaker] = [piece * np.float32(LEVEL / active_rms(piece)) for piece in pieces]
    return speech


def _voices(shop: Workshop) -> dict[str, list[np.ndarray]]:
    """Eleven speakers, four clips each."""
    return _speech(shop, librispeech.held_out, 4) | _speech(shop, studio.held_out, 4)


def _clean(shop: Workshop) -> Files:
    for speaker, clips in _voices(shop).items():
        yield from ((f"input/{speaker}-{number}", clips[number]) for number in range(2))


def _narrow(shop: Workshop) -> Files:
    for number, (path, clean) in enumerate(_clean(shop)):
        rate, name = (8000, 12000)[number % 2], Path(path).name
        narrow = resample(resample(clean, RATE, rate), rate, RATE)
        yield from ((f"clean/{name}", clean), (f"input/{name}", narrow))


def _simulated(shop: Workshop, kinds: dict[str, list[str]]) -> Files:
    talk, noises, responses = (
        Sampler(clips_of([Corpus(shop.corpus(build))]))
        for build in (librispeech.held_out, noise.held_out, rooms.held_out)
    )
    for number, clean in enumerate(clip for own in _voices(shop).values() for clip in own):
        kind, rng = list(kinds)[number % len(kinds)], np.random.default_rng(number)
        ambience = (
            partial(damage.babble, talk) if kind == "babble" else partial(damage.recorded, noises)
        )
        table, samples = faults(LEVEL, ambience, partial(damage.measured_room, responses)), clean
        for name in kinds[kind]:
            samples = table[name](samples, RATE, rng).astype(np.float32)
        yield from ((f"clean/{kind}-{number}", clean), (f"input/{kind}-{number}", samples))


def _noisy(shop: Workshop) -> Files:
    """Each place twice, from 0 to 15 dB under the speech."""
    places = Corpus(shop.corpus(unseen.places))
    speech = [clip for own in _voices(shop).values() for clip in own]
    for number, (place, clean) in enumerate(zip(places.index.clips, speech, strict=False)):
        sound = np.resize(places.samples(place, 0, place.length), len(clean))
        sound *= LEVEL / sound.std() * 10 ** (-5 * (number % 4) / 20)
        name = f"{Path(place.speaker).name}-{number}"
        yield from ((f"clean/{name}", clean), (f"input/{name}", clean + sound))


def _found(shop: Workshop) -> Files:
    speakers = list(_speech(shop, common_voice.held_out, 1).items())[:40]
    return ((f"input/{speaker}", clips[0]) for speaker, clips in speakers)


def _pairs(shop: Workshop) -> Files:
    """Each speaker, to a long and to a short reference of two others."""
    voices = _voices(shop)
    names = list(voices)
    for place, name in enumerate(names):
        for number, (step, seconds) in enumerate([(1, WINDOW_S), (4, 2.5)]):
            other = names[(place + step) % len(names)]
            yield f"input/{name}-to-{other}", voices[name][number]
            yield f"voice/{name}-to-{other}", voices[other][2][: int(seconds * RATE)]


def _named_pairs(shop: Workshop) -> Files:
    """English speakers, each to a named voice, with which the file's name ends."""
    voices = list(_speech(shop, kokoro.named_held_out, 1).items())
    clips = (clip for own in _speech(shop, librispeech.held_out, 2).values() for clip in own)
    for number, clip in enumerate(clips):
        name, (reference,) = voices[number % len(voices)]
        yield from ((f"input/{number}-{name}", clip), (f"voice/{number}-{name}", reference))


clean = partial(_set, name="clean", files=_clean)
simulated = partial(_set, name="simulated", files=partial(_simulated, kinds=DAMAGE))
old = partial(_set, name="old", files=partial(_simulated, kinds=OLD_DAMAGE))
narrow = partial(_set, name="narrow", files=_narrow)
noisy = partial(_set, name="noisy", files=_noisy)
found = partial(_set, name="found", files=_found)
pairs = partial(_set, name="pairs", files=_pairs)
named_pairs = partial(_set, name="named-pairs", files=_named_pairs)
