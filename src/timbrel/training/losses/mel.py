"""Losses on the (batch, frames, bands) envelopes that converters make."""

import torch
from torch import Tensor
from torch.nn import functional

from timbrel.models.sequences import active

CONVERSION_LOSSES = ("nearest_frame", "ltas", "energy")
INAUDIBLE = -6.5  # errors under this envelope count for little


def audible(envelope: Tensor) -> Tensor:
    return envelope.logaddexp(envelope.new_full((), INAUDIBLE))


def _loudness(envelope: Tensor) -> Tensor:
    return (0.4 * envelope).exp()


def reconstruction(outputs: dict[str, Tensor], target: Tensor, mask: Tensor) -> dict[str, Tensor]:
    """mask: (batch, frames, 1), 0 at frames that only pad an item."""
    errors = {
        "mel": (outputs["envelope"] - target).abs(),
        "square": (outputs["envelope"] - target).square(),
        "smooth": (audible(outputs["smooth"]) - audible(target)).abs(),
        "loudness": (_loudness(outputs["smooth"]) - _loudness(target)).abs(),
    }
    return {name: (each * mask).mean() / mask.mean() for name, each in errors.items()}


def conversion_losses(pred: Tensor, source: Tensor, reference: Tensor) -> dict[str, Tensor]:
    """How far `pred`, converted from `source`, lies from the voice of `reference`.

    nearest_frame: from each step to the reference's nearest. ltas: between long-term spectra.
    energy: between how loud `pred` and `source` are, which keeps the syllables in place.
    """
    ours, theirs, given = (_loudness(each) for each in (pred, reference, source))
    weights, their_weights = active(source), active(reference)
    steps = [functional.avg_pool1d(each.mT, 3, 2).mT for each in (ours, theirs, weights)]
    nearest = torch.cdist(steps[0], steps[1]).argmin(2, keepdim=True)
    gaps = (steps[0] - steps[1].take_along_dim(nearest, 1)).square().mean(2, keepdim=True)
    means = [
        ((each**3 * counts).sum(1) / counts.sum(1)) ** (1 / 3)
        for each, counts in ((ours, weights), (theirs, their_weights))
    ]
    contours = [each.square().mean(2).log() for each in (ours + 0.05, given + 0.05)]
    moves = (contours[0] - contours[1]) - (contours[0] - contours[1]).mean(1, keepdim=True)
    return {
        "nearest_frame": ((gaps + 1e-6).sqrt() * steps[2]).sum() / steps[2].sum(),
        "ltas": (means[0] - means[1]).abs().mean(),
        "energy": moves.square().mean(),
    }


def transposed(features: Tensor, reference: Tensor) -> Tensor:
    """The features, with their log pitch moved to the reference's mean pitch."""
    own, target = (x[..., -2].sum(1) / (x[..., -1].sum(1) + 1) for x in (features, reference))
    moved = features.clone()
    moved[..., -2] += (target - own)[:, None] * features[..., -1]
    return moved
