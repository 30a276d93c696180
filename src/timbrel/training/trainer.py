"""The state of a run, and one step of it. It serves every kind of model."""

import copy
from typing import Any

import torch
from lightning.fabric import Fabric
from torch import Tensor

from timbrel.errors import TimbrelError
from timbrel.models.discriminators import Discriminators
from timbrel.models.discriminators.stack import Verdict
from timbrel.models.kinds import build_network
from timbrel.training.crops import Crops
from timbrel.training.learner import Learner
from timbrel.training.losses import feature_matching, least_squares
from timbrel.training.tasks.task import Batch, Outcome, Task


def _part(verdicts: list[Verdict], rows: slice) -> list[Verdict]:
    return [Verdict(score[rows], [each[rows] for each in maps]) for score, maps in verdicts]


class Trainer:
    def __init__(self, task: Task, fabric: Fabric, dtype: torch.dtype, compiled: bool) -> None:
        self.task, self.recipe = task, task.recipe
        recipe = self.recipe
        if unknown := set(recipe.losses) - set(task.losses):
            raise TimbrelError(f"no loss {min(unknown)!r}; this model has {', '.join(task.losses)}")
        torch.manual_seed(recipe.seed)
        network = self.network = build_network(recipe.network, task.conventions[0])
        if recipe.data.frames % network.context.multiple:
            raise TimbrelError(f"data.frames must be a multiple of {network.context.multiple}")
        self.average = copy.deepcopy(network).to(fabric.device).eval().requires_grad_(False)
        task.prepare(network)
        self.generator = Learner(network, recipe.optimiser, fabric, dtype, compiled)
        self.critic = None
        if recipe.adversarial:
            judges = Discriminators(recipe.adversarial.discriminators)
            self.critic = Learner(judges, recipe.adversarial.optimiser, fabric, dtype, False)
        self.step = 0
        self.seconds = 0.0

    def begin(self, weights: dict[str, Tensor] | None, crops: Crops) -> None:
        """Start a new run, from these weights or from random ones."""
        if weights:
            self.network.load_state_dict(weights)
        self.task.begin(self.network, crops)
        self.average.load_state_dict(self.network.state_dict())

    def advance(self, batch: Batch, progress: float) -> dict[str, float]:
        """Take one step, `progress` of the way through the schedule. Returns the losses."""
        factor = self.recipe.schedule.factor(self.step, progress)
        self.task.progress = progress
        outcome = self.task.run(self.network, batch)
        losses = outcome.losses
        total = torch.stack([losses[name] * share for name, share in self.recipe.losses.items()])
        adversarial, loss = self.recipe.adversarial, total.sum()
        if self.critic and adversarial and outcome.real and progress >= adversarial.start:
            losses |= self._contest(self.critic, outcome, factor)
            loss = loss + adversarial.weight * losses["adversarial"]
            loss = loss + adversarial.feature_weight * losses["features"]
        self.generator.learn(loss, factor)
        self.step += 1
        self._update_average()
        return {name: value.item() for name, value in losses.items()}

    def _contest(self, critic: Learner, outcome: Outcome, factor: float) -> dict[str, Tensor]:
        """Train the discriminators on this outcome, and return their losses for the generator."""
        pairs = zip(outcome.real, outcome.fake, strict=True)
        verdicts = critic.module([torch.cat([real, fake.detach()]) for real, fake in pairs])
        count = len(outcome.real[0])
        real, fake = _part(verdicts, slice(count)), _part(verdicts, slice(count, None))
        critic_loss = least_squares(real, 1) + least_squares(fake, 0)
        critic.learn(critic_loss, factor)
        fake = critic.frozen(outcome.fake)
        paired = slice(count - outcome.unpaired)
        return {
            "discriminator": critic_loss.detach(),
            "adversarial": least_squares(fake, 1),
            "features": feature_matching(_part(real, paired), _part(fake, paired)),
        }

    @torch.no_grad()
    def _update_average(self) -> None:
        decay = min(self.recipe.schedule.average, self.step / (self.step + 20))
        network = self.network
        for mean, weight in zip(self.average.parameters(), network.parameters(), strict=True):
            mean.lerp_(weight, 1 - decay)
        for kept, buffer in zip(self.average.buffers(), network.buffers(), strict=True):
            kept.copy_(buffer)

    def state_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "seconds": self.seconds,
            "average": self.average.state_dict(),
            "generator": self.generator.state_dict(),
            "critic": self.critic.state_dict() if self.critic else None,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step, self.seconds = state["step"], state["seconds"]
        self.average.load_state_dict(state["average"])
        self.generator.load_state_dict(state["generator"])
        if self.critic:
            self.critic.load_state_dict(state["critic"])
