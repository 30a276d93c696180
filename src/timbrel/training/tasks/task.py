"""What the training loop asks of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from torch import Tensor

from timbrel.degradations.filters import colour, log_uniform
from timbrel.training.corpus import RATE
from timbrel.training.crops import Crop, Crops
from timbrel.training.recipe import Recipe

Batch = dict[str, Tensor]
Forward = Callable[[Tensor], dict[str, Tensor]]


@dataclass
class Outcome:
    losses: dict[str, Tensor]  # before the recipe's weights
    real: list[Tensor]  # what the discriminators judge
    fake: list[Tensor]
    envelopes: dict[str, Tensor] = field(
        default_factory=dict
    )  # (batch, frames, bands), to be drawn
    sounds: dict[str, Tensor] = field(default_factory=dict)  # (batch, samples), to be heard


class Task(ABC):
    losses: tuple[str, ...]

    def __init__(self, recipe: Recipe, noise: Crops | None) -> None:
        self.recipe, self.noise = recipe, noise
        self.conventions = recipe.conventions
        self.rate = self.conventions[0].rate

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
    def run(self, network: Forward, batch: Batch) -> Outcome: ...


def stacked(examples: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {key: np.stack([each[key] for each in examples]).astype("f4") for key in examples[0]}
