"""Making batches ahead in other processes.

PyTorch's DataLoader raises at any point of a step when a worker dies, as all do on a signal to the
process group, and the checkpoint would be lost. Here a death shows only between steps.
"""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from multiprocessing import get_context
from multiprocessing.connection import Connection

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from timbrel.processes import starting_quietly
from timbrel.training.engine.dataset import BatchDataset, as_tensors
from timbrel.training.tasks.base import Batch


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(Exception):  # the trainer has gone, or will meet the same error itself
        dataset, first, stride = pipe.recv()
        threadpool_limits(1)
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        for step in count(first, stride):
            pipe.send(dataset.arrays(step))


class Loaders:
    """Gives each step's batch in turn, from `first` on. With no processes it makes them in line."""

    def __init__(self, dataset: BatchDataset, first: int, processes: int) -> None:
        self._dataset, self._first = dataset, first
        self.failed = False  # whether a process has died
        context = get_context("spawn")
        self._pipes, self._processes = [], []
        for _ in range(processes):
            ours, theirs = context.Pipe()
            with theirs, starting_quietly():
                process = context.Process(target=_serve, args=(theirs,), daemon=True)
                process.start()
            self._pipes.append(ours)
            self._processes.append(process)
        for offset, pipe in enumerate(self._pipes):
            with suppress(OSError):  # the first batch will show it
                pipe.send((dataset, first + offset, processes))
        self._reader = ThreadPoolExecutor(1)  # it reads the next batch while this one is in use
        self._next = self._reader.submit(self._read, first) if processes else None

    def _read(self, step: int) -> dict[str, np.ndarray]:
        return self._pipes[(step - self._first) % len(self._pipes)].recv()

    def batch(self, step: int) -> Batch:
        if ready := self._next:
            self._next = self._reader.submit(self._read, step + 1)
            try:
                return as_tensors(ready.result())
            except (EOFError, OSError):
                self.failed = True
        return self._dataset[step]

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.join()
        self._reader.shutdown()
        for pipe in self._pipes:
            pipe.close()
