"""Teaching a listener to find a self-supervised model's features in a mel."""

import numpy as np
import torch
from numpy.random import Generator

from timbrel.dsp.melspec import FFT, HOP
from timbrel.dsp.resample import resample
from timbrel.models.network import Network
from timbrel.models.selfremaster import REDUCTION_FACTOR
from timbrel.training.data.sampler import Data
from timbrel.training.recipe import Recipe
from timbrel.training.tasks import ssl
from timbrel.training.tasks.base import Batch, Outcome, stacked
from timbrel.training.tasks.restoration.restorer import LEAD_IN, RestorerTask, Take, audible

LAYERS = 8  # where the features say most of the phone, and little of the speaker


class ListenerTask(RestorerTask):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.losses = ("phonetic",)

    def _example(self, take: Take) -> dict[str, np.ndarray]:
        """Its features are found here, so that an echoed example has them already."""
        samples = resample(take.samples[LEAD_IN:].astype(np.float32), self.rate, ssl.RATE)
        frames = torch.arange(self.recipe.data.frames).view(-1, REDUCTION_FACTOR).float().mean(1)
        seconds = (frames * HOP + FFT / 2) / self.rate
        wanted = ssl.ssl_features(
            torch.from_numpy(samples)[None], seconds, self.recipe.ssl_model, LAYERS
        )
        return self.target(take)[0] | {"phonetic": wanted[0].numpy()}

    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        takes = (self.take(data.speech, rng) for _ in range(self.recipe.data.batch))
        return stacked(list(map(self._example, takes)))

    def run(self, network: Network, batch: Batch) -> Outcome:
        heard = network(audible(batch["clean"], batch["recorded"]))["phonetic"]
        spread, mean = torch.std_mean(batch["phonetic"], dim=(0, 1))
        return Outcome({"phonetic": (heard - (batch["phonetic"] - mean) / spread).square().mean()})
