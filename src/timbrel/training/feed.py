"""Batches as a function of (seed, step, process), so that a resumed run sees the same data."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from timbrel.training.crops import Crops
from timbrel.training.tasks.task import Batch, Task


class Feed(Dataset[Batch]):
    def __init__(self, task: Task, crops: Crops, rank: int) -> None:
        self.task, self.crops, self.rank = task, crops, rank

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.task.recipe.seed, step, self.rank])
        return {
            key: torch.as_tensor(rows) for key, rows in self.task.batch(self.crops, rng).items()
        }

    def from_step(self, step: int, workers: int) -> Iterator[Batch]:
        steps = range(step, 2**62)
        return iter(DataLoader(self, batch_size=None, sampler=steps, num_workers=workers))
