"""Data echoing (Choi et al., 2019), for a GPU that is faster than the processes that feed it."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
import torch

from timbrel.training.tasks.base import Batch

LEAST, MOST = 20, 500  # batches held on the device, for each use of one


def echoed(fresh: Callable[[int], Batch], first: int, uses: int) -> Iterator[Batch]:
    """The batches from the step `first` on: each a fresh one, joined to `uses - 1` earlier ones."""
    if uses == 1:
        yield from map(fresh, count(first))
    held: deque[Batch] = deque(maxlen=MOST * uses)
    for index in count(first):
        newest = fresh(index)
        if len(held) >= LEAST * uses:
            places = np.random.default_rng(index).choice(len(held), uses - 1, replace=False)
            parts = [newest, *(held[place] for place in places)]
            yield {key: torch.cat([part[key] for part in parts]) for key in newest}
        held.append(newest)
