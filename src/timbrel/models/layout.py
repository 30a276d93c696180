"""Two views of the same channels-last memory: one for convolutions, one for linear layers."""

from torch import Tensor


def cells(x: Tensor) -> Tensor:
    """(batch, channels, steps, bands) -> (batch, steps, bands, channels)."""
    return x.permute(0, 2, 3, 1)


def image(x: Tensor) -> Tensor:
    """(batch, steps, bands, channels) -> (batch, channels, steps, bands)."""
    return x.permute(0, 3, 1, 2)
