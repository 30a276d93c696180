"""The state of a run, and one step of it. It serves every kind of model."""

import copy
import math
from collections.abc import Callable
from functools import partial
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
from timbrel.training.engine.replay import Replayed
from timbrel.training.losses.adversarial import discriminator_loss, feature_matching, generator_loss
from timbrel.training.tasks.base import Batch, Outcome, Task


class Trainer:
    def __init__(self, task: Task, replica: Replica) -> None:
        self.task, self.recipe, task.replica = task, task.recipe, replica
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
        self._ema_weight = torch.zeros((), device=replica.device)
        self._steps: list[Callable[[Batch], dict[str, Tensor]]] = [
            partial(self._step, contested=each) for each in (False, True)
        ]
        if task.replayable and replica.device.type == "cuda" and replica.world_size == 1:
            self._steps = list(map(Replayed, self._steps))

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
        schedule, adversarial = self.recipe.schedule, self.recipe.adversarial
        learners = [each for each in (self.generator, self.discriminator) if each]
        for learner in learners:
            learner.lr.fill_(learner.settings.lr * schedule.factor(self.step, progress))
        self.step += 1
        self._ema_weight.fill_(1 - min(schedule.ema_decay, self.step / (self.step + 20)))
        self.task.progress = progress
        losses = self._steps[bool(adversarial and progress >= adversarial.start)](batch)
        norms = torch.stack([each.norm for each in learners])
        *values, norm = torch.stack([*losses.values(), norms.sum()]).tolist()
        if not math.isfinite(norm):  # replicas share their gradients, so they all stop together
            raise TimbrelError(
                "training stopped: the loss or its gradient is not finite. The last checkpoint is "
                "unharmed; try a lower lr, or --precision fp32"
            )
        return dict(zip(losses, values, strict=True))

    def _step(self, batch: Batch, contested: bool) -> dict[str, Tensor]:
        outcome = self.task.run(self.network, batch)
        losses, adversarial = outcome.losses, self.recipe.adversarial
        loss = torch.stack([losses[name] * each for name, each in self.recipe.losses.items()]).sum()
        if contested and self.discriminator and adversarial and outcome.real:
            losses |= self._adversarial_step(self.discriminator, outcome)
            loss = loss + adversarial.weight * losses["adversarial"]
            loss = loss + adversarial.feature_weight * losses["features"]
        self.generator.update(loss)
        self._update_ema()
        return {name: value.detach() for name, value in losses.items()}

    @staticmethod
    def _adversarial_step(learner: Learner, outcome: Outcome) -> dict[str, Tensor]:
        """Update the discriminator, and return the losses that it then gives the generator."""
        discriminator = learner.module
        real_out = discriminator(outcome.real)
        fake_out = discriminator([each.detach() for each in outcome.fake])
        own_loss = discriminator_loss(real_out, fake_out)
        learner.update(own_loss)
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
        means: list[Tensor] = list(self.ema.parameters())
        changes = torch._foreach_sub(list(self.network.parameters()), means)
        torch._foreach_mul_(changes, self._ema_weight)
        torch._foreach_add_(means, changes)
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
