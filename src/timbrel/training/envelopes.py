"""Losses on the (batch, frames, bands) envelopes that converters make."""

import torch
from torch import Tensor
from torch.nn import functional

from timbrel.models.sequences import grain, sounding

INAUDIBLE = -6.5  # errors under this envelope count for little


def audible(envelope: Tensor) -> Tensor:
    return envelope.logaddexp(envelope.new_tensor(INAUDIBLE))


def _loudness(envelope: Tensor) -> Tensor:
    return (0.4 * envelope).exp()


def reconstruction(
    outputs: dict[str, Tensor], wanted: Tensor, present: Tensor
) -> dict[str, Tensor]:
    """present: (batch, frames, 1), 0 at frames that only pad an item."""
    errors = {
        "mel": (outputs["envelope"] - wanted).abs(),
        "square": (outputs["envelope"] - wanted).square(),
        "smooth": (audible(outputs["smooth"]) - audible(wanted)).abs(),
        "loudness": (_loudness(outputs["smooth"]) - _loudness(wanted)).abs(),
    }
    return {name: (each * present).mean() / present.mean() for name, each in errors.items()}


def likeness(made: Tensor, heard: Tensor, reference: Tensor) -> dict[str, Tensor]:
    """How far what was `made` of `heard` lies from the voice of `reference`, whatever each says.

    nearness: from each step to the reference's nearest. colour: between their mean spectra.
    contour: between how loud `made` and `heard` are, which keeps the syllables in place.
    """
    ours, theirs, given = (_loudness(each) for each in (made, reference, heard))
    weights, their_weights = sounding(heard), sounding(reference)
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
        "nearness": ((gaps + 1e-6).sqrt() * steps[2]).sum() / steps[2].sum(),
        "colour": (means[0] - means[1]).abs().mean(),
        "contour": moves.square().mean(),
    }


def as_judged(envelope: Tensor) -> Tensor:
    """What a discriminator sees: the fine grain, in which blur shows, is made larger."""
    return (audible(envelope) + 2) / 2 + 1.5 * grain(audible(envelope))


def transposed(features: Tensor, reference: Tensor) -> Tensor:
    """The features, with their melody moved to the reference's mean pitch."""
    own, wanted = (x[..., -2].sum(1) / (x[..., -1].sum(1) + 1) for x in (features, reference))
    moved = features.clone()
    moved[..., -2] += (wanted - own)[:, None] * features[..., -1]
    return moved
