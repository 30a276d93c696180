"""The compact channel as weights. One channel serves a whole archive."""

import torch
from torch import Tensor, nn

from timbrel.dsp.channel import KNOTS_HZ, Channel, degraded

SCALE = 4  # the weights are this much smaller than the values, which makes them learn faster


class ArchiveChannel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        knots = len(KNOTS_HZ)
        self.weights = nn.ParameterList(torch.zeros(size) for size in (knots, 2, knots, 2, knots))

    @torch.no_grad()
    def start_as(self, channel: Channel) -> None:
        for weight, values in zip(self.weights, channel, strict=True):
            weight.copy_(torch.from_numpy(values) / SCALE)

    def forward(self, samples: Tensor, varied: bool) -> Tensor:
        """(batch, samples) -> the same. A `varied` channel is milder or harsher for each item.

        A restorer taught on one fixed channel would undo it whether it is there or not.
        """
        own = Channel(*(SCALE * weight for weight in self.weights))
        white = torch.randn_like(samples)
        if not varied:
            return degraded(samples, white, own)
        return torch.stack(
            [degraded(*each, _varied(own)) for each in zip(samples, white, strict=True)]
        )


def _varied(channel: Channel) -> Channel:
    depth, drive, echo, noise = torch.randn(4).clamp(-2, 2).tolist()
    return Channel(
        eq=channel.eq * (1 + 0.15 * depth),
        drive=channel.drive + 0.4 * drive,
        tone=channel.tone * (1 + 0.1 * depth),
        echo=channel.echo + 0.2 * echo,
        noise=channel.noise + 0.5 * noise,
    )
