"""What the training loop asks of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from timbrel.bundle import Bundle, open_bundle
from timbrel.degradations.filters import eq, log_uniform
from timbrel.errors import TimbrelError
from timbrel.models.network import Network
from timbrel.training.data.corpus import RATE
from timbrel.training.data.sampler import Clips, Crop, Data, Sampler
from timbrel.training.engine.hardware import Replica
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.analysis import analyser

type Batch = dict[str, Tensor]


@dataclass
class Outcome:
    losses: dict[str, Tensor]  # before the recipe's weights
    real: list[Tensor] = field(default_factory=list)  # what the discriminators score
    fake: list[Tensor] = field(default_factory=list)
    log_mels: dict[str, Tensor] = field(default_factory=dict)  # (batch, frames, bands), to draw
    audio: dict[str, Tensor] = field(default_factory=dict)  # (batch, samples), to play
    unpaired: int = 0  # the last items of `fake`, which are not attempts at their `real` ones


class Task(ABC):
    losses: tuple[str, ...]
    modes: tuple[str | None, ...] = (None,)
    progress = 0.0  # the place in the schedule, which the trainer keeps up to date
    replica = Replica(torch.device("cpu"), torch.float32)  # the trainer sets it
    replayable = False  # whether `run` always does the same work, and never waits for the device

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.conventions = recipe.conventions
        self.rate = self.conventions[0].rate
        if recipe.mode not in self.modes:
            known = ", ".join(each or "none at all" for each in self.modes)
            raise TimbrelError(f"the recipe's mode must be one of: {known}")

    def made_for(self) -> Bundle:
        """The vocoder that the model is to work with. One that found its features must stay."""
        if getattr(self.recipe.network, "source_filter", False):
            return analyser()
        return open_bundle("vocoder")

    def filter_clips(self, clips: Clips, on_note: Callable[[str], None]) -> Clips:
        """The clips that it can learn from."""
        return clips

    def check(self, train: Data, on_note: Callable[[str], None]) -> None:  # noqa: B027
        """Raise if the training data lacks something."""

    def prepare(self, network: Network) -> None:  # noqa: B027
        """Freeze whatever this task leaves as it is."""

    def begin(self, network: Network, data: Data) -> None:  # noqa: B027
        """Set any weights that start from the data."""

    def clean_crop(
        self, sampler: Sampler, rng: Generator, length: int, pitch_at: np.ndarray, rate: int = 0
    ) -> Crop:
        """Speech at `rate`, or else the task's, varied in speed and EQ as the recipe says."""
        data, rate = self.recipe.data, rate or self.rate
        extreme = data.extreme_speeds and rng.random() < data.extreme_speeds
        speed = log_uniform(rng, *((0.5, 3.5) if extreme else data.speed))
        crop = sampler.draw(rng, length, speed * RATE / rate, pitch_at)
        if data.eq_db:
            crop = crop._replace(samples=eq(crop.samples, rate, rng, data.eq_db))
        return crop

    @abstractmethod
    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        """One step's examples, as a function of `rng` alone."""

    @abstractmethod
    def run(self, network: Network, batch: Batch) -> Outcome: ...


def stacked(examples: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {key: np.stack([each[key] for each in examples]).astype("f4") for key in examples[0]}
