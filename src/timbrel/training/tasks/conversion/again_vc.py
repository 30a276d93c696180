"""AGAIN-VC's reconstruction: say a crop again, given more speech in the same voice."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator

from timbrel.errors import TimbrelError
from timbrel.models.again_vc import AgainSettings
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
from timbrel.training.tasks.conversion.aligned import aligned_crops, aligned_pairs
from timbrel.training.tasks.conversion.features import utterance, wrapped
from timbrel.training.tasks.conversion.outcome import converter_outcome
from timbrel.training.tasks.conversion.perturb import (
    as_another_speaker,
    perturb_speaker,
    varied_pair,
)


class AgainTask(Task):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.losses = ("mel", "square", "smooth", "loudness")
        if recipe.data.self_converted:
            self.losses += (*CONVERSION_LOSSES, "phone_kl")
        self.aligned = round(recipe.data.aligned * recipe.data.batch)
        assert isinstance(recipe.network, AgainSettings)
        self.source_filter = recipe.network.source_filter
        if self.aligned and not (self.source_filter and recipe.data.reference_frames):
            raise TimbrelError("data.aligned needs network.source_filter and data.reference_frames")

    def check(self, train: Data, on_note: Callable[[str], None]) -> None:
        if self.aligned and not aligned_pairs(train.speech):
            raise TimbrelError(
                "data.aligned needs two speakers who say the same texts with the same timing, "
                "in files of the same length, with transcripts"
            )

    def _aligned_example(self, sampler: Sampler, rng: Generator) -> dict[str, np.ndarray]:
        data = self.recipe.data
        source, target, reference = aligned_crops(sampler, rng, data.frames, data.reference_frames)
        return varied_pair(source, target, reference, rng, data)

    def _example(self, sampler: Sampler, rng: Generator) -> dict[str, np.ndarray]:
        data = self.recipe.data
        seconds = (data.frames + data.reference_frames) / 90
        clips = sampler.draw_session(rng, seconds if data.reference_frames else 0)
        source = np.concatenate(
            [utterance(*clip, self.conventions[0], self.source_filter) for clip in clips]
        )
        start = int(rng.integers(max(1, len(source) - data.frames)))
        target = wrapped(source, start, data.frames)
        if data.reference_frames:
            start += data.frames + int(rng.integers(max(1, len(source) - round(90 * seconds))))
            reference = wrapped(source, start, data.reference_frames)
        else:
            reference = np.roll(target, data.frames // 2, axis=0)
        if not self.source_filter:
            return {"features": target, "reference": reference, "target": target}
        target, reference = as_another_speaker([target, reference], rng, data.speed, data.eq_db)
        return {"features": perturb_speaker(target, rng), "reference": reference, "target": target}

    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        """The aligned examples come last. Held-out speech may have none."""
        aligned = self.aligned if self.aligned and aligned_pairs(data.speech) else 0
        makers = [self._example] * (self.recipe.data.batch - aligned)
        makers += [self._aligned_example] * aligned
        return stacked([make(data.speech, rng) for make in makers])

    def run(self, network: Network, batch: Batch) -> Outcome:
        features, bands = batch["features"], self.conventions[0].bands
        target, losses = batch["target"][..., :bands], {}
        if count := round(self.recipe.data.self_converted * len(features)):
            others = batch["reference"].roll(1, 0)[:count]
            converted = network(transposed(batch["target"][:count], others), others)["envelope"]
            losses = conversion_losses(converted, target[:count], others[..., :bands])
            if "phone_kl" in self.recipe.losses:
                losses["phone_kl"] = phone_kl(converted, target[:count])
            features = features.clone()  # no perturbation is as good as the model's own conversion
            features[:count, :, :bands] = converted.detach()
        outputs = network(features, batch["reference"])
        losses |= reconstruction(outputs, target, torch.ones_like(target[..., :1]))
        real, fake = target[count:], outputs["envelope"][count:]
        if count:
            real, fake = torch.cat([real, target[:count]]), torch.cat([fake, converted])
        return converter_outcome(losses, real, fake, count)
