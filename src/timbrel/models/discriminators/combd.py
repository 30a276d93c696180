"""Avocodo's collaborative multi-band discriminator."""

from typing import Literal

from torch import nn
from torch.nn.utils.parametrizations import weight_norm

from timbrel.documents import Settings
from timbrel.models.discriminators.stack import DiscriminatorOutput, Signals, Stack, waveforms_of
from timbrel.models.pqmf import PQMF

CHANNELS = (1, 16, 64, 256, 1024, 1024, 1024)
STRIDES = (1, 1, 4, 4, 4, 1)
GROUPS = (1, 4, 16, 64, 256, 1)


class CoMBDSettings(Settings):
    kind: Literal["combd"]


def _block(first_kernel: int, kernel: int) -> Stack:
    kernels = (first_kernel, *[kernel] * 4, 5)
    layers = [
        weight_norm(nn.Conv1d(inputs, outputs, size, stride, size // 2, groups=groups))
        for inputs, outputs, size, stride, groups in zip(
            CHANNELS[:-1], CHANNELS[1:], kernels, STRIDES, GROUPS, strict=True
        )
    ]
    return Stack(layers, weight_norm(nn.Conv1d(CHANNELS[-1], 1, 3)))


class CoMBD(nn.Module):
    """One block for each of the full rate, a half and a quarter.

    A block scores both the final output brought down to its rate and the generator's own output
    at that rate, if there is one, with the same weights.
    """

    def __init__(self, settings: CoMBDSettings) -> None:
        super().__init__()
        self.blocks = nn.ModuleList([_block(15, 41), _block(11, 21), _block(7, 11)])
        self.lower = nn.ModuleList(PQMF(bands, lowest_only=True) for bands in (2, 4))

    def forward(self, signals: Signals) -> list[DiscriminatorOutput]:
        signals = waveforms_of(signals)
        own = [block(each[:, None]) for block, each in zip(self.blocks, signals, strict=False)]
        lowered = zip(self.blocks[1:], self.lower, strict=True)
        return own + [block(lower(signals[0])) for block, lower in lowered]
