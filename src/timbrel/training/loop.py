"""The training loop: starting or resuming a run, its schedule, and its checkpoints."""

import signal
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning.fabric import Fabric

from timbrel.errors import TimbrelError
from timbrel.training import checkpoint
from timbrel.training.corpus import Corpus
from timbrel.training.crops import Crops, clips_of, split
from timbrel.training.feed import Feed
from timbrel.training.hardware import Hardware
from timbrel.training.monitor import Monitor
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.table import build_task
from timbrel.training.trainer import Trainer
from timbrel.training.voices import with_voices
from timbrel.training.weights import starting_weights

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
    clean: Sequence[Path | Corpus] = (),
    init: str | None = None,
    budget: Budget | None = None,
    hardware: Hardware | None = None,
    save_every_s: float = 300,
    on_report: Callable[[Report], None] = lambda report: None,
) -> Trainer:
    """Train into the folder `run`, going on from its checkpoint if it has one."""
    budget, hardware = budget or Budget(), hardware or Hardware()
    corpora, noises, cleans = (
        [each if isinstance(each, Corpus) else Corpus(each) for each in given]
        for given in (data, noise, clean)
    )
    if convention := Crops(clips_of(corpora)).convention:
        recipe = recipe.only_for(convention)
    if recipe.network.kind == "cotatron":
        recipe = with_voices(recipe, corpora, init)
    task = build_task(
        recipe, *(split(clips_of(each))[0] if each else None for each in (noises, cleans))
    )
    training, held_out = split(task.usable(clips_of(corpora)))
    identity = {
        "recipe": recipe.model_dump(mode="json"),
        "data": [_describe(corpus) for corpus in corpora],
        "noise": [_describe(corpus) for corpus in noises],
        "clean": [_describe(corpus) for corpus in cleans],
        "init": init and Path(init).name,
    }
    saved = _earlier_state(run, identity)
    fabric = hardware.launch()
    trainer = Trainer(task, fabric, hardware.dtype(fabric), hardware.compiled)
    if saved:
        trainer.load_state_dict(saved)
    else:
        trainer.begin(starting_weights(init, trainer.average) if init else None, training)
    fabric.barrier()

    def save() -> None:
        if fabric.is_global_zero:
            checkpoint.save_checkpoint(run, identity | trainer.state_dict())

    if not saved:
        save()
    loaders = hardware.loader_count(fabric.device)
    batches = Feed(task, training, fabric.global_rank).from_step(trainer.step, loaders)
    monitor = None
    if fabric.is_global_zero:
        examples = [Feed(task, held_out, 0)[index] for index in range(VALIDATION_BATCHES)]
        monitor = Monitor(run, trainer, fabric.to_device(examples))
    saved_at = trainer.seconds
    with _stop_requests() as stop:
        while budget.spent(trainer) < 1:
            began = time.monotonic()
            torch.manual_seed(hash((recipe.seed, trainer.step, fabric.global_rank)))
            losses = trainer.advance(fabric.to_device(next(batches)), budget.progress(trainer))
            seconds, stopping = _agreed(fabric, time.monotonic() - began, stop.is_set())
            trainer.seconds += seconds
            due = (
                stopping or budget.spent(trainer) >= 1 or trainer.seconds - saved_at > save_every_s
            )
            if due:
                save()
                saved_at = trainer.seconds
            if monitor:
                monitor.log("training", losses)
                on_report(Report(trainer.step, budget.spent(trainer), losses))
                if due and not stopping:
                    on_report(Report(trainer.step, budget.spent(trainer), monitor.validate(), True))
            if stopping:
                break
    if monitor:
        monitor.board.close()
    if budget.spent(trainer) < 1:
        raise KeyboardInterrupt
    return trainer


def _describe(corpus: Corpus) -> dict[str, float]:
    fingerprint = zlib.crc32(corpus.index.model_dump_json(exclude_none=True).encode())
    return {"hours": round(corpus.index.hours, 4), "fingerprint": fingerprint}


def _earlier_state(run: Path, identity: dict[str, Any]) -> dict[str, Any] | None:
    """The run's checkpoint, or None for a new run. Anything in between is an error."""
    if not run.exists() or all(path.name.startswith(".") for path in run.iterdir()):
        return None
    state: dict[str, Any] = {"clean": []} | checkpoint.load_checkpoint(run)
    state["recipe"] = Recipe.model_validate(state["recipe"]).model_dump(mode="json")
    for key, value in identity.items():
        if state[key] != value and (key != "init" or value):
            raise TimbrelError(
                f"{run}: this run began with other settings ({key}); repeat them, or choose a new "
                "folder and pass the old one as --init"
            )
    identity["init"] = state["init"]
    return state


def _agreed(fabric: Fabric, seconds: float, stopping: bool) -> tuple[float, bool]:
    """One clock and one decision to stop for all processes."""
    shared = fabric.all_reduce(torch.tensor([seconds, float(stopping)]))
    assert isinstance(shared, torch.Tensor)
    return shared[0].item(), bool(shared[1] > 0)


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
