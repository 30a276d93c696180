"""Teaching an excited LightVoc the outputs of a larger one. A step makes no audio, so is quick."""

import torch
from torch.nn import functional

from timbrel.dsp.logmel import common_input
from timbrel.models.network import Network
from timbrel.training.tasks.base import Batch, Outcome
from timbrel.training.tasks.frozen import frozen_network
from timbrel.training.tasks.vocoding.excited import ExcitedTask, shared_losses


class DistilledTask(ExcitedTask):
    losses = ("controls", "pitch_kl", "pitch", "sharpening")
    modes = ("distil",)

    def run(self, network: Network, batch: Batch) -> Outcome:
        spec = self.conventions[int(batch["preset"])]
        features = common_input(batch["log_mel"], spec)
        with torch.no_grad():
            theirs = frozen_network(self.recipe.teacher_model, self.replica)(features)
        ours = network(features)
        # Loud bands count for most, and the pulses' turn only as far as they are heard.
        pulse, _, noise = theirs["controls"].unbind(2)
        size = torch.logaddexp(pulse, noise)
        loudness = (0.25 * (size - size.amax((1, 2, 3), keepdim=True))).exp()
        share = (pulse - size).exp()
        weights = loudness[:, :, None] * torch.stack([share.sqrt(), share, (1 - share).sqrt()], 2)
        errors = functional.smooth_l1_loss(
            ours["controls"], theirs["controls"], reduction="none", beta=0.1
        )
        voiced = share[:, :, 0, :12].mean(2)
        wanted, given = (each["pitch_logits"].log_softmax(2) for each in (theirs, ours))
        divergence = (wanted.exp() * (wanted - given)).sum(2)
        return Outcome(
            shared_losses(ours, batch, spec)
            | {
                "controls": (weights * errors).sum() / weights.sum(),
                "pitch_kl": (voiced * divergence).sum() / voiced.sum(),
            }
        )
