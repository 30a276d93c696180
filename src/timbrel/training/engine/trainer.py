"""The state of a run, and one step of it. It serves every kind of model."""

import copy
from typing import Any

import torch
from torch import Tensor

from timbrel.errors import TimbrelError
from timbrel.models.discriminators import Discriminators
from timbrel.models.kinds import build_network
from timbrel.training.checkpoints.weights import starting_discriminator, starting_weights
from timbrel.training.data.sampler import Data
from timbrel.training.engine.hardware import Replica
from timbrel.training.engine.learner import Learner, frozen
from timbrel.training.losses.adversarial import discriminator_loss, feature_matching, generator_loss
from timbrel.training.tasks.base import Batch, Outcome, Task


class Trainer:
    def __init__(self, task: Task, replica: Replica) -> None:
        self.task, self.recipe = task, task.recipe
        recipe = self.recipe
        torch.manual_seed(recipe.seed)
        network = self.network = build_network(recipe.network, task.conventions[0])
        if recipe.data.frames % network.context.multiple:
            raise TimbrelError(f"data.frames must be a multiple of {network.context.multiple}")
        self.ema = copy.deepcopy(network).to(replica.device).eval().requires_grad_(False)
        task.prepare(network)
        self.generator = Learner(network, recipe.optimiser, replica)
        self.discriminator = None
        if adversarial := recipe.adversarial:
            discriminators = Discriminators(adversarial.discriminators)
            self.discriminator = Learner(discriminators, adversarial.optimiser, replica)
        self.step = 0
        self.seconds = 0.0

    def begin(self, init: str | None, data: Data) -> None:
        """Start a new run, from the model or run `init`, or else from random weights."""
        if init:
            self.network.load_state_dict(starting_weights(init, self.network))
        if init and self.discriminator:
            module = self.discriminator.module
            module.load_state_dict(starting_discriminator(init, module))
        self.task.begin(self.network, data)
        self.ema.load_state_dict(self.network.state_dict())

    def advance(self, batch: Batch, progress: float) -> dict[str, float]:
        """Take one step, `progress` of the way through the schedule. Returns the losses."""
        lr_factor = self.recipe.schedule.factor(self.step, progress)
        self.task.progress = progress
        outcome = self.task.run(self.network, batch)
        losses = outcome.losses
        loss = torch.stack([losses[name] * each for name, each in self.recipe.losses.items()]).sum()
        adversarial = self.recipe.adversarial
        if self.discriminator and adversarial and outcome.real and progress >= adversarial.start:
            losses |= self._adversarial_step(self.discriminator, outcome, lr_factor)
            loss = loss + adversarial.weight * losses["adversarial"]
            loss = loss + adversarial.feature_weight * losses["features"]
        self.generator.update(loss, lr_factor)
        self.step += 1
        self._update_ema()
        return {name: value.item() for name, value in losses.items()}

    @staticmethod
    def _adversarial_step(
        learner: Learner, outcome: Outcome, lr_factor: float
    ) -> dict[str, Tensor]:
        """Update the discriminator, and return the losses that it then gives the generator."""
        discriminator = learner.module
        real_out = discriminator(outcome.real)
        fake_out = discriminator([each.detach() for each in outcome.fake])
        own_loss = discriminator_loss(real_out, fake_out)
        learner.update(own_loss, lr_factor)
        with frozen(discriminator):  # feature matching needs both after the update
            real_out = discriminator([x[: len(x) - outcome.unpaired] for x in outcome.real])
            fake_out = discriminator(outcome.fake)
        return {
            "discriminator": own_loss.detach(),
            "adversarial": generator_loss(fake_out),
            "features": feature_matching(real_out, fake_out),
        }

    @torch.no_grad()
    def _update_ema(self) -> None:
        decay = min(self.recipe.schedule.ema_decay, self.step / (self.step + 20))
        for mean, weight in zip(self.ema.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(weight, 1 - decay)
        for kept, buffer in zip(self.ema.buffers(), self.network.buffers(), strict=True):
            kept.copy_(buffer)

    def state_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "seconds": self.seconds,
            "ema": self.ema.state_dict(),
            "generator": self.generator.state_dict(),
            "discriminator": self.discriminator and self.discriminator.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step, self.seconds = state["step"], state["seconds"]
        self.ema.load_state_dict(state["ema"])
        self.generator.load_state_dict(state["generator"])
        if self.discriminator:
            self.discriminator.load_state_dict(state["discriminator"])
