"""Conversion learnt from synthetic parallel data: real speech, and its kNN-VC match.

The match holds nothing of the first speaker's timbre, so the model must take that from the
reference. Each pair is learnt one way or the other.
"""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator

from timbrel.errors import TimbrelError
from timbrel.models.network import Network
from timbrel.training.data.sampler import Data, Sampler
from timbrel.training.losses.mel import (
    CONVERSION_LOSSES,
    conversion_losses,
    reconstruction,
    transposed,
)
from timbrel.training.losses.phones import phone_kl
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.base import Batch, Outcome, Task, stacked
from timbrel.training.tasks.conversion.features import wrapped
from timbrel.training.tasks.conversion.knn import STEP, MatchingSet, matched, matching_set
from timbrel.training.tasks.conversion.outcome import converter_outcome
from timbrel.training.tasks.conversion.perturb import varied_pair

LEAST_SECONDS = 40  # with less, a matching set lacks too many phones


class ParallelTask(Task):
    modes = ("parallel",)
    losses = ("mel", "smooth", "loudness", *CONVERSION_LOSSES, "phone_kl")

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.converted = round(recipe.data.self_converted * recipe.data.batch)
        if not 0 < self.converted < recipe.data.batch:
            raise TimbrelError("this mode needs data.self_converted to take part of each batch")

    def check(self, train: Data, on_note: Callable[[str], None]) -> None:
        self._train = train.speech
        seconds = train.speech.seconds_by_speaker
        self._voices = [speaker for speaker, own in seconds.items() if own >= LEAST_SECONDS]
        if len(self._voices) < 2:
            raise TimbrelError(
                f"this mode needs two speakers with {LEAST_SECONDS} s of speech each"
            )

    def _pair(self, speech: Sampler, rng: Generator) -> tuple[MatchingSet, MatchingSet]:
        """Any speaker, and another, from the training set, to match them with."""
        corpus, clip = speech.pick(rng)
        speaker, ssl_model = (corpus, clip.speaker), self.recipe.ssl_model
        others = [each for each in self._voices if each != speaker]
        other = others[rng.integers(len(others))]
        return matching_set(speech, speaker, ssl_model), matching_set(self._train, other, ssl_model)

    def _example(self, speech: Sampler, rng: Generator, converted: bool) -> dict[str, np.ndarray]:
        data = self.recipe.data
        own, other = self._pair(speech, rng)
        steps = data.frames // STEP
        start = int(rng.integers(max(1, len(own.keys) - steps)))
        real = wrapped(own.frames, STEP * start, data.frames)
        queries = own.keys[(start + torch.arange(steps)) % len(own.keys)]
        synthetic = np.column_stack([matched(queries, other), real[:, -2:]])
        if converted:
            source, target, voice, place = real, synthetic, other, rng.integers(len(other.frames))
        else:
            spare = max(1, len(own.frames) - data.frames - data.reference_frames)
            place = STEP * start + data.frames + rng.integers(min(spare, 1000))
            source, target, voice = synthetic, real, own
        reference = wrapped(voice.frames, int(place), data.reference_frames)
        return varied_pair(source, target, reference, rng, data) | {"source": source}

    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        places = range(self.recipe.data.batch, 0, -1)  # the conversions come last
        return stacked([self._example(data.speech, rng, at <= self.converted) for at in places])

    def run(self, network: Network, batch: Batch) -> Outcome:
        features, reference = batch["features"].clone(), batch["reference"]
        target, source = batch["target"][..., :-2], batch["source"][..., :-2]
        paired = len(features) - self.converted
        features[paired:] = transposed(features[paired:], reference[paired:])
        outputs = network(features, reference)
        pred = outputs["envelope"]
        losses = reconstruction(outputs, target, torch.ones_like(target[..., :1]))
        losses |= conversion_losses(pred[paired:], source[paired:], reference[paired:, :, :-2])
        losses["phone_kl"] = phone_kl(pred[paired:], source[paired:])
        losses["mel"] = (pred - target)[:paired].abs().mean()  # a match has no true fine detail
        real = torch.cat([target[:paired], source[paired:]])
        return converter_outcome(losses, real, pred, self.converted)
