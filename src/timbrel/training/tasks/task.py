"""What the training loop asks of a task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from torch import Tensor

from timbrel.degradations.filters import colour, log_uniform
from timbrel.errors import TimbrelError
from timbrel.models.network import Network
from timbrel.training.corpus import RATE, Clip, Corpus
from timbrel.training.crops import Crop, Crops
from timbrel.training.recipe import Recipe

type Batch = dict[str, Tensor]


@dataclass
class Outcome:
    losses: dict[str, Tensor]  # before the recipe's weights
    real: list[Tensor] = field(default_factory=list)  # what the discriminators judge
    fake: list[Tensor] = field(default_factory=list)
    envelopes: dict[str, Tensor] = field(default_factory=dict)  # (batch, frames, bands), to draw
    sounds: dict[str, Tensor] = field(default_factory=dict)  # (batch, samples), to be heard
    unpaired: int = 0  # the last items of `fake`, which are not attempts at their `real` ones


class Task(ABC):
    losses: tuple[str, ...]
    modes: tuple[str | None, ...] = (None,)
    progress = 0.0  # the place in the schedule, which the trainer keeps up to date

    def __init__(self, recipe: Recipe, noise: Crops | None) -> None:
        self.recipe, self.noise = recipe, noise
        self.conventions = recipe.conventions
        self.rate = self.conventions[0].rate
        if recipe.mode not in self.modes:
            known = ", ".join(each or "none at all" for each in self.modes)
            raise TimbrelError(f"the recipe's mode must be one of: {known}")

    def usable(self, clips: list[tuple[Corpus, Clip]]) -> list[tuple[Corpus, Clip]]:
        """The clips that it can learn from."""
        return clips

    def prepare(self, network: Network) -> None:  # noqa: B027
        """Freeze whatever this task leaves as it is."""

    def begin(self, network: Network, crops: Crops) -> None:  # noqa: B027
        """Set any weights that start from the data."""

    def clean_crop(self, crops: Crops, rng: Generator, length: int, pitch_at: np.ndarray) -> Crop:
        """Speech at the task's rate, varied in speed and colour as the recipe says."""
        data = self.recipe.data
        extreme = data.extreme_speeds and rng.random() < data.extreme_speeds
        speed = log_uniform(rng, *((0.5, 3.5) if extreme else data.speed))
        crop = crops.draw(rng, length, speed * RATE / self.rate, pitch_at)
        if data.colour_db:
            crop = crop._replace(samples=colour(crop.samples, self.rate, rng, data.colour_db))
        return crop

    @abstractmethod
    def batch(self, crops: Crops, rng: Generator) -> dict[str, np.ndarray]:
        """One step's examples, as a function of `rng` alone."""

    @abstractmethod
    def run(self, network: Network, batch: Batch) -> Outcome: ...


def stacked(examples: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {key: np.stack([each[key] for each in examples]).astype("f4") for key in examples[0]}
