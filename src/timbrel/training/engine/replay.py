"""A whole step as one CUDA graph.

These networks are small, so a GPU runs their kernels faster than Python can launch them.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from timbrel.training.tasks.base import Batch

REHEARSALS = 3  # ordinary steps, in which the optimisers' state is made and kernels are chosen


class Replayed:
    """`step` must do the same work on every batch, and never wait for the device."""

    def __init__(self, step: Callable[[Batch], dict[str, Tensor]]) -> None:
        self._step, self._calls = step, 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, batch: Batch) -> dict[str, Tensor]:
        self._calls += 1
        if self._calls <= REHEARSALS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                results = self._step(batch)
            torch.cuda.synchronize()
            return results
        if self._calls == REHEARSALS + 1:
            self._batch = {key: rows.clone() for key, rows in batch.items()}
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._results = self._step(self._batch)
        for key, rows in batch.items():
            self._batch[key].copy_(rows)
        self._graph.replay()
        return self._results
