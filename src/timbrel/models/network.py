"""What the trainer and the exporter need to know of any network."""

from torch import nn

from timbrel.context import Context


class Network(nn.Module):
    """Maps one (batch, frames, features) tensor to named (batch, frames, ...) tensors."""

    features: int
    context: Context
    exported: tuple[str, ...]  # the outputs that inference uses
