"""Least-squares GAN losses, and feature matching."""

import torch
from torch import Tensor

from timbrel.models.discriminators.stack import DiscriminatorOutput


def _least_squares(outputs: list[DiscriminatorOutput], target: float) -> Tensor:
    return torch.stack([((each.score.float() - target) ** 2).mean() for each in outputs]).sum()


def discriminator_loss(real: list[DiscriminatorOutput], fake: list[DiscriminatorOutput]) -> Tensor:
    return _least_squares(real, 1) + _least_squares(fake, 0)


def generator_loss(fake: list[DiscriminatorOutput]) -> Tensor:
    return _least_squares(fake, 1)


def feature_matching(real: list[DiscriminatorOutput], fake: list[DiscriminatorOutput]) -> Tensor:
    """Items of `fake` beyond those of `real` have no counterpart, and are left out."""
    distances = [
        (pred[: len(target)] - target.detach()).abs().mean(dtype=torch.float32)
        for real_out, fake_out in zip(real, fake, strict=True)
        for target, pred in zip(real_out.features, fake_out.features, strict=True)
    ]
    return torch.stack(distances).sum()
