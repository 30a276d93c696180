"""Keeping decoded audio where its time stamps put it."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

AHEAD = 8  # pieces that must all be late, or early, before that counts as more than jitter
TOLERANCE_S = 0.01
LONGEST_GAP_S, LONGEST_OVERLAP_S = 600, 1  # beyond these, the stamps have begun a new clock


class Piece(NamedTuple):
    samples: np.ndarray  # (channels, samples)
    time: float | None


def with_offsets(
    pieces: Iterable[Piece], rate: int, end_s: float | None
) -> Iterator[tuple[int, np.ndarray]]:
    """Each piece's samples, after the count that is missing before it; negative for an overlap.

    `end_s` is where the file says that it ends, past which no gap can reach.
    """
    waiting: deque[Piece] = deque()  # each one's time, less the length of all before it
    settled: float | None = None  # that difference, as far as it has been acted on
    count = 0

    def oldest() -> tuple[int, np.ndarray]:
        nonlocal settled
        drifts = [each.time for each in waiting if each.time is not None]
        samples, own = waiting.popleft()
        if own is None or settled is None:
            settled = own if settled is None else settled
            return 0, samples
        change = min(max(settled, min(drifts)), max(drifts)) - settled
        if abs(change) <= TOLERANCE_S:
            return 0, samples
        settled += change
        taken = count - samples.shape[1] - sum(each.samples.shape[1] for each in waiting)
        within = settled + taken / rate <= end_s if end_s else change < LONGEST_GAP_S
        return round(change * rate) if within and change > -LONGEST_OVERLAP_S else 0, samples

    for samples, time in pieces:
        waiting.append(Piece(samples, None if time is None else time - count / rate))
        count += samples.shape[1]
        while waiting and (len(waiting) >= AHEAD or waiting[0].time is None):
            yield oldest()
    while waiting:
        yield oldest()
