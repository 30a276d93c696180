"""What a converter's step shows to the discriminator and the monitor."""

from torch import Tensor

from timbrel.models.sequences import grain
from timbrel.training.losses.mel import audible
from timbrel.training.tasks.base import Outcome


def _discriminator_input(envelope: Tensor) -> Tensor:
    """The fine detail, in which blur shows, is made larger."""
    return (audible(envelope) + 2) / 2 + 1.5 * grain(audible(envelope))


def converter_outcome(
    losses: dict[str, Tensor], real: Tensor, fake: Tensor, unpaired: int
) -> Outcome:
    """real, fake: (batch, frames, bands)."""
    inputs = [_discriminator_input(real)], [_discriminator_input(fake)]
    return Outcome(losses, *inputs, {"pred": fake, "recorded": real}, unpaired=unpaired)
