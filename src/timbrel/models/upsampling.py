"""The generators of HiFi-GAN and Avocodo, which differ in their slope and their output heads."""

import math
from typing import Literal

from pydantic import model_validator
from torch import Tensor, nn
from torch.nn.functional import leaky_relu
from torch.nn.utils.parametrizations import weight_norm

from timbrel.context import Context
from timbrel.documents import Settings
from timbrel.dsp.melspec import HOP
from timbrel.models.network import Network


class UpsamplingSettings(Settings):
    kind: Literal["avocodo", "hifigan"]
    width: int = 512
    strides: tuple[int, ...] = (8, 8, 2, 2)
    kernels: tuple[int, ...] = (16, 16, 4, 4)
    block_kernels: tuple[int, ...] = (3, 7, 11)
    block_dilations: tuple[tuple[int, ...], ...] = ((1, 3, 5),) * 3
    paired: bool = True  # whether a plain convolution follows each dilated one; not in HiFi-GAN V3
    slope: float = 0.2
    head_kernels: tuple[int, ...] = (5, 7, 11)  # one for each of the last stages

    @model_validator(mode="after")
    def _check(self) -> "UpsamplingSettings":
        if math.prod(self.strides) != HOP or len(self.strides) != len(self.kernels):
            raise ValueError(f"strides must multiply to {HOP}, with one kernel for each")
        if len(self.block_kernels) != len(self.block_dilations):
            raise ValueError("each block kernel needs its dilations")
        if set(self.strides[len(self.strides) + 1 - len(self.head_kernels) :]) - {2}:
            raise ValueError("heads must lie at the full rate, a half and a quarter")
        return self


def same_conv(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Module:
    padding = dilation * (kernel - 1) // 2
    return weight_norm(nn.Conv1d(inputs, outputs, kernel, padding=padding, dilation=dilation))


class ResidualBlock(nn.Module):
    def __init__(
        self, width: int, kernel: int, dilations: tuple[int, ...], settings: UpsamplingSettings
    ) -> None:
        super().__init__()
        self.slope = settings.slope
        self.dilated = nn.ModuleList(same_conv(width, width, kernel, each) for each in dilations)
        self.plain = nn.ModuleList(
            same_conv(width, width, kernel) for _ in dilations if settings.paired
        )
        self.reach = (kernel - 1) // 2 * (sum(dilations) + len(self.plain))

    def forward(self, x: Tensor) -> Tensor:
        for index, dilated in enumerate(self.dilated):
            change = dilated(leaky_relu(x, self.slope))
            x = x + (self.plain[index](leaky_relu(change, self.slope)) if self.plain else change)
        return x


class UpsamplingGenerator(Network):
    exported = ("samples",)

    def __init__(self, settings: UpsamplingSettings, bands: int) -> None:
        super().__init__()
        self.features, self.slope = bands, settings.slope
        self.stem = same_conv(bands, settings.width, 7)
        self.ups, self.blocks, self.heads = nn.ModuleList(), nn.ModuleList(), nn.ModuleDict()
        head_kernels = dict(enumerate(settings.head_kernels[::-1]))
        width, rate, reach = settings.width, 1, 4.0
        for stage, (stride, kernel) in enumerate(
            zip(settings.strides, settings.kernels, strict=True)
        ):
            up = nn.ConvTranspose1d(width, width // 2, kernel, stride, (kernel - stride) // 2)
            self.ups.append(weight_norm(up))
            width, rate = width // 2, rate * stride
            shapes = zip(settings.block_kernels, settings.block_dilations, strict=True)
            blocks = [ResidualBlock(width, *shape, settings) for shape in shapes]
            self.blocks.append(nn.ModuleList(blocks))
            reach += (kernel / 2 + max(block.reach for block in blocks)) / rate
            if head_kernel := head_kernels.get(len(settings.strides) - 1 - stage):
                self.heads[str(stage)] = same_conv(width, 1, head_kernel)
        self.context = Context(math.ceil(reach), math.ceil(reach))

    def forward(self, mel: Tensor) -> dict[str, Tensor]:
        """(batch, frames, bands) -> `samples`, (batch, frames, HOP).

        Avocodo adds `samples/2` and `samples/4`, at those shares of the rate.
        """
        x = self.stem(mel.transpose(1, 2))
        outputs = {}
        for stage, (up, blocks) in enumerate(zip(self.ups, self.blocks, strict=True)):
            assert isinstance(blocks, nn.ModuleList)
            x = up(leaky_relu(x, self.slope))
            x = sum((block(x) for block in blocks[1:]), blocks[0](x)) / len(blocks)
            if str(stage) in self.heads:
                divisor = 2 ** (len(self.ups) - 1 - stage)
                samples = self.heads[str(stage)](leaky_relu(x, 0.01)).float().tanh()
                name = "samples" if divisor == 1 else f"samples/{divisor}"
                outputs[name] = samples.reshape(mel.shape[0], -1, HOP // divisor)
        return outputs
