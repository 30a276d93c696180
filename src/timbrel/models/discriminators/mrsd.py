"""UnivNet's multi-resolution spectrogram discriminator, the third of LightVoc's."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm

from timbrel.documents import Settings
from timbrel.models.discriminators.stack import DiscriminatorOutput, Signals, Stack, waveforms_of


class MRSDSettings(Settings):
    kind: Literal["mrsd"]
    channels: int = 32
    resolutions: tuple[tuple[int, int, int], ...] = (  # FFT, hop, window
        (1024, 120, 600),
        (2048, 240, 1200),
        (512, 50, 240),
    )


def _block(width: int) -> Stack:
    layers = [
        nn.Conv2d(1, width, (3, 9), padding=(1, 4)),
        *(nn.Conv2d(width, width, (3, 9), (1, 2), (1, 4)) for _ in range(3)),
        nn.Conv2d(width, width, 3, padding=1),
    ]
    score = weight_norm(nn.Conv2d(width, 1, 3, padding=1))
    return Stack(map(weight_norm, layers), score, score_is_feature=True)


def _magnitudes(samples: Tensor, size: int, hop: int, window: int) -> Tensor:
    """(batch, samples) -> (batch, 1, bins, frames), with a rectangular window."""
    padded = functional.pad(samples.float(), [(size - hop) // 2] * 2, "reflect")
    flat = torch.ones(window, device=samples.device)
    return torch.stft(padded, size, hop, window, flat, False, return_complex=True).abs()[:, None]


class MRSD(nn.Module):
    def __init__(self, settings: MRSDSettings) -> None:
        super().__init__()
        self.resolutions = settings.resolutions
        self.blocks = nn.ModuleList(_block(settings.channels) for _ in self.resolutions)

    def forward(self, signals: Signals) -> list[DiscriminatorOutput]:
        samples = waveforms_of(signals)[0]
        pairs = zip(self.blocks, self.resolutions, strict=True)
        return [block(_magnitudes(samples, *resolution)) for block, resolution in pairs]
