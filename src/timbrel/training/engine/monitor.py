"""Validation, and what TensorBoard shows of a run."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import torch

from timbrel.dsp.logmel import to_log_mel
from timbrel.dsp.stft import stft
from timbrel.training.engine.trainer import Trainer
from timbrel.training.tasks.base import Batch, Outcome


def _board(run: Path, step: int) -> Any:
    """None on a machine without TensorBoard, where the printed losses have to do."""
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        return None
    return SummaryWriter(str(run / "tensorboard"), purge_step=step + 1)


class Monitor:
    def __init__(self, run: Path, trainer: Trainer, held_out: list[Batch]) -> None:
        self._trainer, self._held_out = trainer, held_out
        self._board = _board(run, trainer.step)

    def log(self, group: str, values: dict[str, float]) -> None:
        for name, value in values.items() if self._board else ():
            self._board.add_scalar(f"{group}/{name}", value, self._trainer.step)

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """The averaged weights' losses on held-out clips. Logs them, with one example."""
        means: dict[str, float] = defaultdict(float)
        for batch in self._held_out:
            outcome = self._trainer.task.run(self._trainer.ema, batch)
            for name, value in outcome.losses.items():
                means[name] += value.item() / len(self._held_out)
        self.log("validation", means)
        if self._board:
            self._show(outcome)
        return dict(means)

    def _show(self, outcome: Outcome) -> None:
        step, rate = self._trainer.step, self._trainer.task.rate
        analysed = {name: to_log_mel(stft(each)) for name, each in outcome.audio.items()}
        for name, log_mels in (outcome.log_mels | analysed).items():
            picture = ((log_mels[0].T.flip(0) + 8) / 12).clamp(0, 1)
            self._board.add_image(f"mel/{name}", picture, step, dataformats="HW")
        for name, samples in outcome.audio.items():
            self._board.add_audio(name, samples[0].clamp(-1, 1), step, rate)
        self._board.flush()

    def close(self) -> None:
        if self._board:
            self._board.close()
