"""Conversion learnt from pairs: real speech, and its words pieced together in another voice.

An imitation holds nothing of the first speaker's timbre, so the model must take that from the
reference. Each pair is learnt one way or the other.
"""

import numpy as np
import torch
from numpy.random import Generator

from timbrel.errors import TimbrelError
from timbrel.models.network import Network
from timbrel.training.corpus import Clip, Corpus
from timbrel.training.crops import Crops
from timbrel.training.disguises import as_another_speaker, disguised
from timbrel.training.envelopes import as_judged, likeness, reconstruction, transposed
from timbrel.training.recipe import Recipe
from timbrel.training.stocks import FOLD, Stock, imitation, stock_of
from timbrel.training.tasks.again_vc import misheard, wrapped
from timbrel.training.tasks.task import Batch, Outcome, Task, stacked

RICH_SECONDS = 40  # a speaker with less lacks too many sounds to imitate others
DISGUISED = 0.5  # the share of inputs that are also disguised


class ImitationTask(Task):
    modes = ("imitation",)
    losses = ("mel", "smooth", "loudness", "nearness", "colour", "contour", "words")

    def __init__(self, recipe: Recipe, noise: Crops | None) -> None:
        super().__init__(recipe, noise)
        self.converted = round(recipe.data.self_converted * recipe.data.batch)
        if not 0 < self.converted < recipe.data.batch:
            raise TimbrelError("imitation needs data.self_converted to take part of each batch")
        self._rich: list[tuple[Corpus, str]] = []

    def usable(self, clips: list[tuple[Corpus, Clip]]) -> list[tuple[Corpus, Clip]]:
        seconds = Crops(clips).seconds_by_speaker
        self._rich = [speaker for speaker, own in seconds.items() if own >= RICH_SECONDS]
        if len(self._rich) < 2:
            raise TimbrelError(f"imitation needs two speakers with {RICH_SECONDS} s of speech each")
        return clips

    def _pair(self, crops: Crops, rng: Generator) -> tuple[Stock, Stock]:
        """Any speaker, and another who is to imitate them."""
        corpus, clip = crops.draw_session(rng, 0)[0]
        others = [each for each in self._rich if each != (corpus, clip.speaker)]
        teacher = self.recipe.teacher
        other = others[rng.integers(len(others))]
        return stock_of(corpus, clip.speaker, teacher), stock_of(*other, teacher)

    def _example(self, crops: Crops, rng: Generator, converted: bool) -> dict[str, np.ndarray]:
        data = self.recipe.data
        own, other = self._pair(crops, rng)
        start = int(rng.integers(max(1, len(own.sounds) - data.frames // FOLD)))
        real = wrapped(own.frames, FOLD * start, data.frames)
        sounds = own.sounds[(start + torch.arange(data.frames // FOLD)) % len(own.sounds)]
        imitated = np.column_stack([imitation(sounds, other), real[:, -2:]])
        if converted:
            given, wanted, voice, place = real, imitated, other, rng.integers(len(other.frames))
        else:
            spare = max(1, len(own.frames) - data.frames - data.reference_frames)
            place = FOLD * start + data.frames + rng.integers(min(spare, 1000))
            given, wanted, voice = imitated, real, own
        reference = wrapped(voice.frames, int(place), data.reference_frames)
        wanted, reference = as_another_speaker([wanted, reference], rng, data.speed, data.colour_db)
        features = disguised(given, rng) if rng.random() < DISGUISED else given.copy()
        features[:, -2:] = wanted[:, -2:]
        return {"features": features, "reference": reference, "wanted": wanted, "given": given}

    def batch(self, crops: Crops, rng: Generator) -> dict[str, np.ndarray]:
        places = range(self.recipe.data.batch, 0, -1)  # the conversions come last
        return stacked([self._example(crops, rng, place <= self.converted) for place in places])

    def run(self, network: Network, batch: Batch) -> Outcome:
        features, reference = batch["features"].clone(), batch["reference"]
        wanted, given = batch["wanted"][..., :-2], batch["given"][..., :-2]
        paired = len(features) - self.converted
        features[paired:] = transposed(features[paired:], reference[paired:])
        outputs = network(features, reference)
        made = outputs["envelope"]
        losses = reconstruction(outputs, wanted, torch.ones_like(wanted[..., :1]))
        losses |= likeness(made[paired:], given[paired:], reference[paired:, :, :-2])
        losses["words"] = misheard(made[paired:], given[paired:])
        losses["mel"] = (made - wanted)[:paired].abs().mean()  # an imitation has no true grain
        real = torch.cat([wanted[:paired], given[paired:]])
        pictures = {"made": made, "recorded": real}
        return Outcome(
            losses, [as_judged(real)], [as_judged(made)], pictures, unpaired=self.converted
        )
