"""Patch discriminators, small enough for a CPU: one on the mel, one on log spectrograms."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from timbrel.documents import Settings
from timbrel.dsp.stft import stft
from timbrel.models.discriminators.stack import Stack, Verdict


class MelPatchSettings(Settings):
    kind: Literal["mel-patch"]
    channels: int = 32


class SpectrumPatchSettings(Settings):
    kind: Literal["spectrum-patch"]
    channels: int = 32
    sizes: tuple[int, ...] = (128, 1024)  # of the FFTs


class _Patches(Stack):
    """Folds each square of `side` cells of a (batch, frames, bins) picture into channels."""

    def __init__(self, side: int, width: int) -> None:
        layers = [
            nn.Conv2d(side * side, width, 3, 1, 1),
            nn.Conv2d(width, 2 * width, 3, (1, 2), 1),
            nn.Conv2d(2 * width, 2 * width, 3, 2, 1),
            nn.Conv2d(2 * width, 2 * width, 3, (2, 1), 1),
        ]
        super().__init__(map(weight_norm, layers), weight_norm(nn.Conv2d(2 * width, 1, 3, 1, 1)))
        self.side = side

    def forward(self, x: Tensor) -> Verdict:
        side, (batch, frames, bins) = self.side, x.shape
        x = x[:, : frames - frames % side, : bins - bins % side]
        squares = x.reshape(batch, frames // side, side, bins // side, side).transpose(2, 3)
        return super().forward(squares.flatten(3).permute(0, 3, 1, 2))


class MelPatch(nn.Module):
    def __init__(self, settings: MelPatchSettings) -> None:
        super().__init__()
        self.stack = _Patches(2, settings.channels)

    def forward(self, signals: list[Tensor]) -> list[Verdict]:
        return [self.stack(signals[0])]


def _log_spectrum(samples: Tensor, size: int) -> Tensor:
    """(batch, frames, bins), from about -2 to 2 for speech."""
    parts = torch.view_as_real(stft(samples.float() * size**-0.5, size))
    real, imaginary = (parts * parts).unbind(-1)
    return (real + imaginary + 1e-8).log() / 4 + 2.5


class SpectrumPatch(nn.Module):
    def __init__(self, settings: SpectrumPatchSettings) -> None:
        super().__init__()
        self.sizes = settings.sizes
        self.stacks = nn.ModuleList(_Patches(4, settings.channels) for _ in self.sizes)

    def forward(self, signals: list[Tensor]) -> list[Verdict]:
        pairs = zip(self.stacks, self.sizes, strict=True)
        return [stack(_log_spectrum(signals[0], size)) for stack, size in pairs]
