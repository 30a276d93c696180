"""The training loop: starting or resuming a run, its schedule, and its checkpoints."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from timbrel.errors import TimbrelError
from timbrel.training.checkpoints.checkpoint import save_checkpoint
from timbrel.training.data.corpus import Corpus
from timbrel.training.engine.dataset import BatchDataset
from timbrel.training.engine.echo import echoed
from timbrel.training.engine.hardware import Hardware, Replica
from timbrel.training.engine.loaders import Loaders
from timbrel.training.engine.monitor import Monitor
from timbrel.training.engine.setup import Corpora, set_up
from timbrel.training.engine.trainer import Trainer
from timbrel.training.recipe import Recipe

VALIDATION_BATCHES = 6


@dataclass(frozen=True)
class Budget:
    """How long a run lasts in all, over every time that it is started."""

    steps: int | None = None
    minutes: float | None = None

    def progress(self, trainer: Trainer) -> float:
        """The place in the schedule. Fewer steps than the recipe's stop early on the same one."""
        if self.minutes is not None:
            return trainer.seconds / 60 / self.minutes
        return trainer.step / max(trainer.recipe.schedule.steps, self.steps or 0)

    def spent(self, trainer: Trainer) -> float:
        return max(self.progress(trainer), trainer.step / self.steps if self.steps else 0)


@dataclass(frozen=True)
class Report:
    step: int
    spent: float  # the share of the budget
    losses: dict[str, float]
    held_out: bool = False  # True for validation, which comes with each checkpoint


def train(
    recipe: Recipe,
    data: Sequence[Path | Corpus],
    run: Path,
    *,
    noise: Sequence[Path] = (),
    rooms: Sequence[Path] = (),
    clean: Sequence[Path | Corpus] = (),
    validation: Sequence[Path] = (),
    init: str | None = None,
    budget: Budget | None = None,
    hardware: Hardware | None = None,
    save_every_s: float = 300,
    on_report: Callable[[Report], None] = lambda report: None,
    on_note: Callable[[str], None] = lambda note: None,
) -> Trainer:
    """Train into the folder `run`, going on from its checkpoint if it has one."""
    budget, hardware = budget or Budget(), hardware or Hardware()
    corpora = Corpora(*map(_opened, (data, noise, rooms, clean, validation)))
    setup = set_up(recipe, corpora, run, init, on_note)
    identity = setup.identity | {"vocoder": setup.task.made_for().checksum}
    with hardware.launch() as replica, ExitStack() as opened:
        trainer = Trainer(setup.task, replica)
        if setup.saved:
            trainer.load_state_dict(setup.saved)
        else:
            trainer.begin(init, setup.train)
        replica.mean(torch.zeros(1))  # every process has read the folder before one writes to it

        def save() -> None:
            if replica.rank == 0:
                save_checkpoint(run, identity | trainer.state_dict())

        if not setup.saved:
            save()
        if budget.spent(trainer) >= 1:
            return trainer
        monitor = None
        if replica.rank == 0:
            held_out = BatchDataset(setup.task, setup.valid)
            examples = [replica.to_device(held_out[index]) for index in range(VALIDATION_BATCHES)]
            monitor = opened.enter_context(closing(Monitor(run, trainer, examples)))
        dataset = BatchDataset(setup.task, setup.train, replica.rank)
        loaders = Loaders(dataset, trainer.step, hardware.loader_count(replica.device))
        opened.callback(loaders.close)
        batches = echoed(
            lambda step: replica.to_device(loaders.batch(step)),
            trainer.step,
            trainer.recipe.data.echo,
        )
        stop = opened.enter_context(_stop_requests())
        saved_at, stopping = trainer.seconds, False
        while budget.spent(trainer) < 1 and not stopping:
            began = time.monotonic()
            batch = next(batches)
            torch.manual_seed(hash((trainer.recipe.seed, trainer.step, replica.rank)))
            losses = trainer.advance(batch, budget.progress(trainer))
            stopping = stop.is_set() or loaders.failed
            seconds, stopping = _agreed(replica, time.monotonic() - began, stopping)
            trainer.seconds += seconds
            spent = budget.spent(trainer)
            due = stopping or spent >= 1 or trainer.seconds - saved_at > save_every_s
            if due:
                save()
                saved_at = trainer.seconds
            if monitor:
                monitor.log("training", losses)
                on_report(Report(trainer.step, spent, losses))
                if due and not stopping:
                    on_report(Report(trainer.step, spent, monitor.validate(), held_out=True))
    if budget.spent(trainer) >= 1:
        return trainer
    if loaders.failed and not stop.is_set():
        raise TimbrelError("a loader process died; the checkpoint is saved. Try fewer --loaders")
    raise KeyboardInterrupt


def _opened(corpora: Sequence[Path | Corpus]) -> list[Corpus]:
    return [each if isinstance(each, Corpus) else Corpus(each) for each in corpora]


def _agreed(replica: Replica, seconds: float, stopping: bool) -> tuple[float, bool]:
    """One clock and one decision to stop for all processes."""
    seconds, votes = replica.mean(torch.tensor([seconds, float(stopping)])).tolist()
    return seconds, votes > 0


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn Ctrl-C and termination into a flag, so that the step under way can finish."""
    stop = threading.Event()
    on_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
