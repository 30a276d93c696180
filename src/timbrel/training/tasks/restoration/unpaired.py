"""Learning from real damaged speech as well, which has no clean version.

The discriminator must take what the restorer makes of it for clean speech. A frozen earlier
restorer, the teacher, holds the words and the voice in place.
"""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator

from timbrel.dsp.channel import LEVEL
from timbrel.dsp.melspec import FFT, HOP
from timbrel.errors import TimbrelError
from timbrel.models.network import Network
from timbrel.training.data.sampler import Data, Sampler
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.base import Batch, Outcome, stacked
from timbrel.training.tasks.frozen import frozen_network
from timbrel.training.tasks.restoration.restorer import RestorerTask, audible


class UnpairedTask(RestorerTask):
    modes = ("unpaired",)

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.losses = (*self.losses, "anchor")

    def check(self, train: Data, on_note: Callable[[str], None]) -> None:
        if train.clean is None:
            raise TimbrelError("unpaired learning needs a corpus of clean speech as --clean")
        super().check(train, on_note)

    def _found(self, sampler: Sampler, rng: Generator) -> dict[str, np.ndarray]:
        speed = rng.uniform(*self.recipe.data.speed)
        crop = sampler.draw(rng, (self.recipe.data.frames - 1) * HOP + FFT, speed)
        samples = crop.samples * np.float32(LEVEL / self.level_of(crop.samples))
        example = self.inputs(samples, rng, False) | {"recorded": self.bands_under(crop.bandwidth)}
        return {f"found/{key}": rows for key, rows in example.items()}

    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        assert data.clean
        found = [self._found(data.speech, rng) for _ in range(self.recipe.data.recorded or 1)]
        return super().batch(data._replace(speech=data.clean), rng) | stacked(found)

    def run(self, network: Network, batch: Batch) -> Outcome:
        paired, features = len(batch["features"]), batch["found/features"]
        outputs = network(torch.cat([batch["features"], features]))
        outcome = self.compared({key: rows[:paired] for key, rows in outputs.items()}, batch)
        teacher = frozen_network(self.recipe.teacher_model, self.replica)
        restored, taught = (
            audible(log_mel + batch["found/level"], batch["found/recorded"])
            for log_mel in (outputs["log_mel"][paired:], teacher(features)["log_mel"])
        )
        outcome.losses["anchor"] = (restored - taught).square().mean()
        outcome.fake = [torch.cat([outcome.fake[0], (restored + 2) / 2])]
        return outcome
