"""The loss of a pitch classifier."""

import torch
from torch import Tensor

from timbrel.dsp.pitch import CLASSES


def pitch_loss(logits: Tensor, classes: Tensor, spread: float) -> Tensor:
    """Cross-entropy against a bell around each voiced frame's class.

    logits: (batch, frames, CLASSES). classes: (batch, frames), negative where unvoiced.
    """
    offsets = torch.arange(CLASSES, device=logits.device) - classes[..., None]
    bell = (-0.5 * (offsets / spread) ** 2).clamp(min=-30).softmax(dim=2)
    voiced = (classes >= 0) & (classes < CLASSES)
    return -((bell * logits.log_softmax(dim=2)).sum(dim=2) * voiced).sum() / (voiced.sum() + 1)
