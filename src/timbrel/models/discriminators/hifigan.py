"""HiFi-GAN's multi-period and multi-scale discriminators, the baselines of Avocodo's ablation."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal

from torch import nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm, weight_norm

from timbrel.documents import Settings
from timbrel.models.discriminators.stack import DiscriminatorOutput, Signals, Stack, waveforms_of

# Each layer of a scale's block: inputs, outputs, kernel, stride, groups.
SCALE_LAYERS = (
    (1, 128, 15, 1, 1),
    (128, 128, 41, 2, 4),
    (128, 256, 41, 2, 16),
    (256, 512, 41, 4, 16),
    (512, 1024, 41, 4, 16),
    (1024, 1024, 41, 1, 16),
    (1024, 1024, 5, 1, 1),
)


class MPDSettings(Settings):
    kind: Literal["mpd"]
    periods: tuple[int, ...] = (2, 3, 5, 7, 11)


class MSDSettings(Settings):
    kind: Literal["msd"]


def _period_block() -> Stack:
    layers = [
        weight_norm(nn.Conv2d(inputs, outputs, (5, 1), (1 if inputs == outputs else 3, 1), (2, 0)))
        for inputs, outputs in pairwise((1, 32, 128, 512, 1024, 1024))
    ]
    return Stack(layers, weight_norm(nn.Conv2d(1024, 1, (3, 1), 1, (1, 0))), 0.1, True)


class MPD(nn.Module):
    def __init__(self, settings: MPDSettings) -> None:
        super().__init__()
        self.periods = settings.periods
        self.blocks = nn.ModuleList(_period_block() for _ in self.periods)

    def forward(self, signals: Signals) -> list[DiscriminatorOutput]:
        x = waveforms_of(signals)[0][:, None]
        return [
            block(
                functional.pad(x, (0, -x.shape[2] % period), "reflect").unflatten(2, (-1, period))
            )
            for block, period in zip(self.blocks, self.periods, strict=True)
        ]


def _scale_block(norm: Callable[[nn.Module], nn.Module]) -> Stack:
    layers = [
        norm(nn.Conv1d(inputs, outputs, kernel, stride, kernel // 2, groups=groups))
        for inputs, outputs, kernel, stride, groups in SCALE_LAYERS
    ]
    return Stack(layers, norm(nn.Conv1d(1024, 1, 3, padding=1)), 0.1, True)


class MSD(nn.Module):
    def __init__(self, settings: MSDSettings) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            [_scale_block(spectral_norm), _scale_block(weight_norm), _scale_block(weight_norm)]
        )

    def forward(self, signals: Signals) -> list[DiscriminatorOutput]:
        x, outputs = waveforms_of(signals)[0][:, None], []
        for block in self.blocks:
            outputs.append(block(x))
            x = functional.avg_pool1d(x, 4, 2, 2)
        return outputs
