"""The pieces that streams are built from. Each takes whatever is ready and returns what it can."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from itertools import pairwise

import numpy as np

from timbrel.context import Context
from timbrel.dsp.excitation import cycles_between
from timbrel.dsp.melspec import HOP
from timbrel.runtime.engine.workers import Workers

CACHE_FRAMES = 256  # about as many full spectra as fit a core's cache
STEP_FRAMES = 128  # with more, attention within the block costs more than is saved

type Frames = dict[str, np.ndarray]  # arrays whose first axis is time; {} is no frames at all
type Stage = Callable[[Frames], Frames]


def length(frames: Frames) -> int:
    return len(next(iter(frames.values()), ()))


def cut(frames: Frames, start: int, stop: int | None = None) -> Frames:
    return {name: rows[start:stop] for name, rows in frames.items()}


def joined(parts: list[Frames]) -> Frames:
    parts = [part for part in parts if length(part)]
    if len(parts) < 2:
        return parts[0] if parts else {}
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Holding(ABC):
    """A stage whose output trails its input by up to `lookahead` frames."""

    lookahead: int

    @abstractmethod
    def __call__(self, frames: Frames, last: bool = False) -> Frames:
        """With `last` it waits for no more, so its final few frames lack their context."""


class Chain(Holding):
    """Stages one after another."""

    def __init__(self, *stages: Stage) -> None:
        self._stages = stages
        self.lookahead = sum(each.lookahead for each in stages if isinstance(each, Holding))

    def __call__(self, frames: Frames, last: bool = False) -> Frames:
        for stage in self._stages:
            if not length(frames):
                return {}
            frames = stage(frames, last) if isinstance(stage, Holding) else stage(frames)
        return frames


class Beside(Holding):
    """Stages that each take the same frames, so that their look-aheads do not add up."""

    def __init__(self, *branches: Holding) -> None:
        self._branches = branches
        self.lookahead = max(each.lookahead for each in branches)
        self._done: list[Frames] = [{} for _ in branches]

    def __call__(self, frames: Frames, last: bool = False) -> Frames:
        pairs = zip(self._done, self._branches, strict=True)
        done = [joined([earlier, branch(frames, last)]) for earlier, branch in pairs]
        ready = min(map(length, done))
        self._done = [cut(each, ready) for each in done]
        return {name: rows[:ready] for each in done for name, rows in each.items() if ready}


class Overlapped(Holding):
    """Runs `work` on blocks with the context it needs, and trims that context from its results.

    So each frame's result is the same however the input arrives and however many threads there are.
    `work` is given the arrays in `needs`; the others wait, and leave beside the results.
    """

    def __init__(
        self,
        work: Stage,
        needs: Collection[str],
        context: Context,
        workers: Workers,
        least_block: int = CACHE_FRAMES,
    ) -> None:
        self._work, self._needs, self.context = work, needs, context
        self._workers, self.lookahead = workers, context.lookahead
        self._block = max(
            least_block, 8 * (context.left_context + context.lookahead)
        )  # an eighth is overlap
        self._held: Frames = {}
        self._waiting: Frames = {}
        self._done = 0  # held frames that are only context

    def __call__(self, frames: Frames, last: bool = False) -> Frames:
        others = {name: rows for name, rows in frames.items() if name not in self._needs}
        self._held = joined([self._held, {name: frames[name] for name in self._needs}])
        self._waiting = joined([self._waiting, others])
        ready = length(self._held) - self._done - (0 if last else self.lookahead)
        if ready <= 0:
            return {}
        results = self._workers.map(self._run, self._spans(ready))
        first_needed = self._context_start(self._done + ready)
        self._held = {name: rows[first_needed:].copy() for name, rows in self._held.items()}
        self._done += ready - first_needed
        passing, self._waiting = cut(self._waiting, 0, ready), cut(self._waiting, ready)
        return passing | joined(results)

    def _spans(self, ready: int) -> list[tuple[int, int]]:
        threads, stop = self._workers.count, self._done + ready
        even_share = -(-ready // (self._block * threads)) * threads
        count = min(even_share, 1 + ready // (self._block // 2))
        # The first block of a stream has no left context, so it takes that many more frames.
        first = max(self._done, self.context.left_context)
        ends = (first + (stop - first) * number // count for number in range(1, count + 1))
        return list(pairwise([self._done, *ends]))

    def _context_start(self, frame: int) -> int:
        return (
            max(0, frame - self.context.left_context) // self.context.stride * self.context.stride
        )

    def _run(self, span: tuple[int, int]) -> Frames:
        start, stop = span
        first = self._context_start(start)
        results = self._work(cut(self._held, first, stop + self.context.lookahead))
        return cut(results, start - first, stop - first)


class Stepped(Holding):
    """Runs a network that carries its own `state`, so that only its look-ahead is done twice.

    It replaces `features`; the other arrays wait, and leave beside the results.
    """

    def __init__(self, work: Stage, state: np.ndarray, context: Context) -> None:
        self._work, self._state, self._context = work, state, context
        self.lookahead = context.lookahead
        self._held: Frames = {}

    def __call__(self, frames: Frames, last: bool = False) -> Frames:
        held = joined([self._held, frames])
        ahead, stride, features = self._context.ahead, self._context.stride, held["features"]
        if last:  # the network takes whole strides, and more than it looks ahead
            spare = max(-len(features) % stride, ahead + stride - len(features))
            features = np.concatenate([features, features[-1:].repeat(spare, axis=0)])
        ready, results = max(0, len(features) - ahead) // stride * stride, []
        for start in range(0, ready, STEP_FRAMES):
            count = min(STEP_FRAMES, ready - start)
            block = features[start : start + count + ahead]
            outputs = self._work({"features": block, "state": self._state})
            self._state = outputs.pop("next_state")
            results.append(cut(outputs, 0, count))
        if last:
            results[-1], ready = cut(outputs, 0, length(held) - start), length(held)
        self._held = {name: rows[ready:].copy() for name, rows in held.items()}
        passing = {name: rows[:ready] for name, rows in held.items() if name != "features"}
        return passing | joined(results) if ready else {}


class Gathered(Holding):
    """Lets frames on only when there are enough to be worth the cost of a call to each stage."""

    def __init__(self, longest_wait: int) -> None:
        self.lookahead = longest_wait  # in frames
        self._held: Frames = {}

    def __call__(self, frames: Frames, last: bool = False) -> Frames:
        frames = joined([self._held, frames])
        enough = last or length(frames) > self.lookahead
        self._held = {} if enough else {name: rows.copy() for name, rows in frames.items()}
        return frames if enough else {}


class Clock:
    """Adds each frame's `position` in the stream, and the `phase` that its `pitch` has reached."""

    def __init__(self, hop: int = HOP) -> None:
        self._hop, self._position, self._phase = hop, 0, 0.0
        self._pitch = np.zeros(1, np.float32)

    def __call__(self, frames: Frames) -> Frames:
        pitch = np.concatenate([self._pitch, frames["pitch"]])
        phase = (self._phase + cycles_between(pitch, self._hop).cumsum(dtype=np.float64)) % 1
        position = self._position + np.arange(len(phase))
        self._position, self._phase, self._pitch = position[-1] + 1, phase[-1], pitch[-1:]
        return frames | {"phase": phase.astype(np.float32), "position": position}
