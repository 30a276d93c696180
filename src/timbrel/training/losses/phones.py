"""A loss that keeps the words: a phone recogniser must find the same phones."""

from functools import cache

import torch
from torch import Tensor

from timbrel.bundle import open_bundle
from timbrel.models.cotatron.recogniser import PhoneRecogniser
from timbrel.training.checkpoints.weights import network_of


@cache
def _recogniser(device: torch.device) -> PhoneRecogniser:
    """The shipped Cotatron's."""
    with torch.random.fork_rng(devices=()):  # so that the step which loads it is like any other
        recogniser = network_of(open_bundle("cotatron")).aligner
    assert isinstance(recogniser, PhoneRecogniser)
    return recogniser.requires_grad_(False).to(device)


def phone_kl(pred: Tensor, source: Tensor) -> Tensor:
    """KL(source || pred) of phone posteriors. Both: (batch, frames, bands)."""
    recogniser, mask = _recogniser(pred.device), torch.ones_like(source[..., :1])
    log_p = recogniser.log_probs(source, mask)  # (batch, steps, phones)
    log_q = recogniser.log_probs(pred, mask)
    return (log_p.exp() * (log_p - log_q)).sum(dim=2).mean()
