"""Layers that the converters share. A sequence is (batch, steps, channels)."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from timbrel.dsp.level import NOMINAL

type Norm = Literal["batch", "layer"]
CENTRE, SPREAD = -3.0, 2.5  # of a log-mel at the nominal level
PROSODY = 3  # loudness, log pitch and voicing


class Conv(nn.Conv2d):
    """A convolution along time that keeps the length."""

    def __init__(self, inputs: int, outputs: int, kernel: int, dilation: int = 1) -> None:
        margin = (0, kernel // 2 * dilation)
        super().__init__(inputs, outputs, (1, kernel), padding=margin, dilation=(1, dilation))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]


class BatchNorm(nn.BatchNorm1d):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, 1)).reshape(x.shape)


def norm(kind: Norm, width: int, affine: bool = True) -> nn.Module:
    if kind == "batch":
        return BatchNorm(width, affine=affine)
    return nn.LayerNorm(width, elementwise_affine=affine)


class Moments(NamedTuple):
    mean: Tensor  # each (batch, 1, channels)
    deviation: Tensor


def instance_norm(x: Tensor, weights: Tensor) -> tuple[Tensor, Moments]:
    """Standardise each channel over time. weights, (batch, steps, 1): how much each step counts."""
    x, count = x.float(), weights.sum(1, keepdim=True)
    mean = (x * weights).sum(1, keepdim=True) / count
    variance = ((x - mean) ** 2 * weights).sum(1, keepdim=True) / (count - 1).clamp(min=1e-3)
    deviation = (variance + 1e-5).sqrt()
    return (x - mean) / deviation, Moments(mean, deviation)


def loudness(envelope: Tensor) -> Tensor:
    """(batch, frames, bands) -> (batch, frames, 1): about 0 for a vowel, under -3 in a pause."""
    return (2 * envelope).exp().mean(2, keepdim=True).log() / 2 - NOMINAL - 0.8


def active(envelope: Tensor) -> Tensor:
    """(batch, frames, 1): about 1 in speech, and a little over 0 in a pause."""
    return (3 * (loudness(envelope) + 3)).sigmoid() + 0.02


def prosody(features: Tensor, bands: int) -> Tensor:
    """(batch, frames, PROSODY), from a source-filter converter's input."""
    return torch.cat([loudness(features[..., :bands]) / 2 + 1, features[..., bands:]], dim=2)


def stack_frames(x: Tensor, reduction_factor: int) -> Tensor:
    """Take `reduction_factor` frames as one step."""
    return x.reshape(x.shape[0], -1, reduction_factor * x.shape[2])


def grain(envelope: Tensor) -> Tensor:
    """What a blur would take from (batch, frames, bands)."""
    x = functional.pad(envelope[:, None], (2, 2, 1, 1), "replicate")[:, 0]
    x = x[:, :-2] + x[:, 1:-1] + x[:, 2:]
    return envelope - (x[..., :-4] + x[..., 1:-3] + x[..., 2:-2] + x[..., 3:-1] + x[..., 4:]) / 15


class Postnet(nn.Module):
    """Gives a smooth envelope the fine grain of real speech, much of it taken from the input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.stem = nn.Conv2d(8, channels, 3, padding=1)
        self.band_bias = nn.Parameter(torch.zeros(channels, 1, 50))
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, channels, (1, 3), padding=(0, 1))
        self.head = nn.Conv2d(channels, 8, 1)
        self.head.weight.data *= 0.1

    def forward(self, smooth: Tensor, source: Tensor) -> Tensor:
        """Both, and the result, are (batch, frames, 100) with an even number of frames."""
        fine = grain(source)
        planes = torch.stack([(smooth - CENTRE) / SPREAD, 2 * fine], dim=1)
        x = functional.pixel_unshuffle(planes, 2).contiguous(memory_format=torch.channels_last)
        x = self.stem(x)
        x = (x + self.band_bias.to(x.dtype)).relu()
        x = (x + self.second(self.first(x).relu())).relu()
        change, share = functional.pixel_shuffle(self.head(x).float(), 2).unbind(1)
        return smooth + change + (0.5 + share) * fine
