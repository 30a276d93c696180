"""Avocodo's sub-band discriminator, along time and along frequency."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import leaky_relu
from torch.nn.utils.parametrizations import weight_norm

from timbrel.documents import Settings
from timbrel.errors import TimbrelError
from timbrel.models.discriminators.stack import DiscriminatorOutput, Signals, Stack, waveforms_of
from timbrel.models.pqmf import PQMF
from timbrel.models.upsampling import same_conv

STRIDES = (1, 1, 3, 3, 1)
# The bands that each time block sees, its kernel, and its dilations.
TIME_BLOCKS = ((6, 7, (5, 7, 11)), (11, 5, (3, 5, 7)), (16, 3, (1, 2, 3)))


class SBDSettings(Settings):
    kind: Literal["sbd"]
    segment: int = Field(8192, gt=0, multiple_of=64)  # samples that the frequency block sees


class MultiDilation(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, kernel: int, dilations: Sequence[int], stride: int
    ) -> None:
        super().__init__()
        self.branches = nn.ModuleList(same_conv(inputs, outputs, kernel, d) for d in dilations)
        padding = dilations[-1] * (kernel - 1) // 2  # as published: it makes the maps grow
        self.merge = weight_norm(nn.Conv1d(outputs, outputs, 3, stride, padding))

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(sum(leaky_relu(branch(x), 0.2) for branch in self.branches))


def _block(channels: Sequence[int], kernel: int, dilations: Sequence[Sequence[int]]) -> Stack:
    shapes = zip(channels[:-1], channels[1:], dilations, STRIDES, strict=True)
    layers = [MultiDilation(ins, outs, kernel, each, stride) for ins, outs, each, stride in shapes]
    return Stack(layers, same_conv(channels[-1], 1, 3))


class SBD(nn.Module):
    def __init__(self, settings: SBDSettings) -> None:
        super().__init__()
        self.segment = settings.segment
        self.coarse, self.fine = PQMF(16), PQMF(64)
        self.time_blocks = nn.ModuleList(
            _block((bands, 64, 128, 256, 256, 256), kernel, [dilations] * 5)
            for bands, kernel, dilations in TIME_BLOCKS
        )
        channels = (settings.segment // 64, 32, 64, 128, 128, 128)
        self.frequency_block = _block(channels, 5, [(1, 2, 3)] * 3 + [(2, 3, 5)] * 2)

    def forward(self, signals: Signals) -> list[DiscriminatorOutput]:
        samples = waveforms_of(signals)[0]
        if samples.shape[1] < self.segment:
            raise TimbrelError(f"sbd needs crops of {self.segment} samples; raise data.frames")
        bands = self.coarse(samples)
        blocks = zip(self.time_blocks, TIME_BLOCKS, strict=True)
        across = self.fine(samples[:, : self.segment]).transpose(1, 2)
        return [*(block(bands[:, :n]) for block, (n, _, _) in blocks), self.frequency_block(across)]
