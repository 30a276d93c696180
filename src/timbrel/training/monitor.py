"""Validation, and what TensorBoard shows of a run."""

from collections import defaultdict
from pathlib import Path

import torch
from torch.utils.tensorboard import SummaryWriter

from timbrel.dsp.envelope import envelope_of_spectrum
from timbrel.dsp.stft import stft
from timbrel.training.tasks.task import Batch
from timbrel.training.trainer import Trainer


class Monitor:
    def __init__(self, run: Path, trainer: Trainer, held_out: list[Batch]) -> None:
        self.trainer, self.held_out = trainer, held_out
        self.board = SummaryWriter(str(run / "tensorboard"), purge_step=trainer.step + 1)

    def log(self, group: str, values: dict[str, float]) -> None:
        for name, value in values.items():
            self.board.add_scalar(f"{group}/{name}", value, self.trainer.step)

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """The averaged weights' losses on held-out clips. Logs them, with one example."""
        trainer = self.trainer
        means: dict[str, float] = defaultdict(float)
        for batch in self.held_out:
            outcome = trainer.task.run(trainer.average, batch)
            for name, value in outcome.losses.items():
                means[name] += value.item() / len(self.held_out)
        self.log("validation", means)
        heard = {name: envelope_of_spectrum(stft(each)) for name, each in outcome.sounds.items()}
        for name, envelopes in (outcome.envelopes | heard).items():
            picture = ((envelopes[0].T.flip(0) + 8) / 12).clamp(0, 1)
            self.board.add_image(f"mel/{name}", picture, trainer.step, dataformats="HW")
        for name, sounds in outcome.sounds.items():
            self.board.add_audio(name, sounds[0].clamp(-1, 1), trainer.step, trainer.task.rate)
        self.board.flush()
        return dict(means)
