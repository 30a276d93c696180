"""Batches as a function of (seed, step, process), so that a resumed run sees the same data."""

from dataclasses import dataclass

import numpy as np
import torch

from timbrel.training.data.sampler import Data
from timbrel.training.tasks.base import Batch, Task


def as_tensors(arrays: dict[str, np.ndarray]) -> Batch:
    return {key: torch.as_tensor(rows) for key, rows in arrays.items()}


@dataclass(frozen=True)
class BatchDataset:
    task: Task
    data: Data
    rank: int = 0

    def arrays(self, step: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng([self.task.recipe.seed, step, self.rank])
        return self.task.batch(self.data, rng)

    def __getitem__(self, step: int) -> Batch:
        return as_tensors(self.arrays(step))
