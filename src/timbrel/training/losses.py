"""Losses that more than one task uses."""

import torch
from torch import Tensor

from timbrel.dsp.pitch import CLASSES
from timbrel.models.discriminators.stack import Verdict


def pitch_loss(logits: Tensor, classes: Tensor, spread: float) -> Tensor:
    """Cross-entropy against a bell around each voiced frame's class.

    logits: (batch, frames, CLASSES). classes: (batch, frames), negative where unvoiced.
    """
    offsets = torch.arange(CLASSES, device=logits.device) - classes[..., None]
    bell = (-0.5 * (offsets / spread) ** 2).clamp(min=-30).softmax(dim=2)
    voiced = (classes >= 0) & (classes < CLASSES)
    return -((bell * logits.log_softmax(dim=2)).sum(dim=2) * voiced).sum() / (voiced.sum() + 1)


def least_squares(verdicts: list[Verdict], target: float) -> Tensor:
    return torch.stack([((each.score.float() - target) ** 2).mean() for each in verdicts]).sum()


def feature_matching(real: list[Verdict], fake: list[Verdict]) -> Tensor:
    distances = [
        (made - wanted.detach()).abs().mean(dtype=torch.float32)
        for truth, attempt in zip(real, fake, strict=True)
        for wanted, made in zip(truth.features, attempt.features, strict=True)
    ]
    return torch.stack(distances).sum()
