"""Scoring a classifier's timelines, on sounds, speakers, rooms and noises that it never saw."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

from recipes import validation
from recipes.corpora import common_voice, librispeech, noise, rooms, unseen
from recipes.workshop import Builder, Workshop
from timbrel.audio.buffer import Audio, load
from timbrel.bundle import open_bundle
from timbrel.dsp.channel import LEVEL
from timbrel.dsp.timeline import LABELS
from timbrel.evaluation.measures import Scores
from timbrel.runtime.diagnostics.inspection import diagnose
from timbrel.runtime.engine.session import Session
from timbrel.runtime.restoration.guides import Diagnosed
from timbrel.runtime.restoration.options import Options
from timbrel.training.data.corpus import RATE, Corpus
from timbrel.training.data.sampler import Data, Sampler, clips_of
from timbrel.training.recipe import load_recipe
from timbrel.training.tasks.classification.scenes import SHARES, Composer, by_label
from timbrel.training.tasks.restoration.damage import damaged

SCENES, STEPS = 40, 110  # of each kind, and in each


def _in_places(shop: Workshop) -> Iterator[Audio]:
    """Speech against each half of every excerpt of a real place, from 0 to 15 dB over it."""
    places = Corpus(shop.corpus(partial(unseen.places, most=8), "unseen-places-8"))
    speech = cycle(map(load, sorted((validation.clean(shop) / "input").iterdir())))
    whole = (places.samples(clip, 0, clip.length) for clip in places.index.clips)
    for number, sound in enumerate(half for each in whole for half in np.array_split(each, 2)):
        clean = next(speech).samples
        sound = np.resize(sound, len(clean))
        yield Audio(clean + sound * (LEVEL / sound.std() * 10 ** (-(number % 16) / 20)), RATE)


def cases(shop: Workshop) -> Iterator[tuple[str, Audio, np.ndarray | slice]]:
    """Each with its kind, and the steps that count. Those should be kept, but for plain speech."""

    def clips(*builders: Builder) -> Sampler:
        return Sampler(clips_of([Corpus(shop.corpus(build)) for build in builders]))

    sources = by_label(clips(librispeech.held_out, unseen.acted, unseen.sounds).clips)
    data = Data(sources["speech"], clips(noise.held_out), clips(rooms.held_out))
    settings = load_recipe("classifier").data.model_copy(update={"mild": 1})
    for kind in [each for each in SHARES if each != "none"]:
        label = LABELS.index({"bed": "music", "tone": "other"}.get(kind, kind))
        for seed in range(SCENES):
            rng = np.random.default_rng(seed)
            samples, labels = Composer(sources, STEPS, rng).scene(kind)
            yield kind, Audio(damaged(samples, RATE, data, settings, rng), RATE), labels[:, label]
    harsh = load_recipe("restorer").data.model_copy(update={"mild": 0, "harsh": 1})
    for seed in range(3 * SCENES):
        rng = np.random.default_rng(seed)
        samples, labels = Composer(sources, STEPS, rng).scene("none")
        ruined = Audio(damaged(samples, RATE, data, harsh, rng), RATE)
        yield "ruined speech", ruined, labels[:, LABELS.index("speech")]
    for path in sorted((validation.simulated(shop) / "input").iterdir()):
        yield "damaged speech", load(path), slice(None)
    yield from (("noisy speech", each, slice(None)) for each in _in_places(shop))
    for name, build in {"home speech": common_voice.held_out, "acted speech": unseen.acted}.items():
        for corpus, clip in clips(build).clips:
            yield name, Audio(corpus.samples(clip, 0, clip.length), RATE), slice(None)


def measure(shop: Workshop, model: Path) -> dict[str, Scores]:
    """The share of each kind's time that `restore` would keep."""
    classifier, kept = Session(open_bundle(model, "classifier")), dict[str, list[float]]()
    for kind, audio, counted in cases(shop):
        (track,) = diagnose(audio, classifier).tracks
        kept.setdefault(kind, []).extend(
            Diagnosed(track, RATE, RATE, Options()).shares[:STEPS, 0][counted]
        )
    return {"kept": {kind: float(np.mean(steps)) for kind, steps in kept.items()}}
