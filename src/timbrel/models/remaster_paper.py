"""SelfRemaster at its published size: the analysis, channel-feature and channel U-Nets."""

from itertools import pairwise
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from timbrel.context import Context
from timbrel.documents import Settings
from timbrel.dsp.cepstra import cepstra_to_bands
from timbrel.dsp.melspec import MelSpec
from timbrel.dsp.peaks import PEAK_FEATURES
from timbrel.dsp.pitch import CLASSES, harmonic_ripples
from timbrel.models.network import Network
from timbrel.models.sequences import CENTRE, SPREAD

ORDER = 40  # of the source-filter features' mel-cepstra
_LAYERS = {
    1: (nn.Conv1d, nn.ConvTranspose1d, nn.BatchNorm1d, functional.avg_pool1d),
    2: (nn.Conv2d, nn.ConvTranspose2d, nn.BatchNorm2d, functional.avg_pool2d),
}


class UNetSettings(Settings):
    """The defaults are the paper's."""

    kind: Literal["selfremaster-unet"]
    width: int = Field(32, gt=0)  # at the top of each U-Net; every other width is a multiple
    blocks: int = Field(4, gt=0)  # at each level
    source_filter: bool = False  # predict mel-cepstra, and take the pitch from the damaged audio


class Residual(nn.Module):
    def __init__(self, axes: int, inputs: int, outputs: int) -> None:
        super().__init__()
        conv, _, norm, _ = _LAYERS[axes]
        self.layers = nn.Sequential()
        for width in (inputs, outputs):
            convolution = conv(width, outputs, 3, padding=1, bias=False)
            self.layers.extend(
                nn.Sequential(norm(width, momentum=0.01), nn.LeakyReLU(), convolution)
            )
        self.shortcut = nn.Identity() if inputs == outputs else conv(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.shortcut(x) + self.layers(x)


def _level(axes: int, inputs: int, outputs: int, blocks: int) -> nn.Sequential:
    return nn.Sequential(*(Residual(axes, w, outputs) for w in [inputs] + [outputs] * (blocks - 1)))


class Down(nn.ModuleList):
    def __init__(self, axes: int, widths: list[int], blocks: int) -> None:
        super().__init__(_level(axes, *pair, blocks) for pair in pairwise(widths))
        self.pool = _LAYERS[axes][3]

    def forward(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        skips = []
        for level in self:
            skips.append(level(x))
            x = self.pool(skips[-1], 2)
        return x, skips


class Up(nn.Module):
    """From the bottom of a U-Net to one channel."""

    def __init__(self, axes: int, widths: list[int], blocks: int) -> None:
        super().__init__()
        conv, transposed, norm, _ = _LAYERS[axes]
        self.widenings = nn.ModuleList(
            nn.Sequential(norm(a, momentum=0.01), nn.ReLU(), transposed(a, b, 3, 2, bias=False))
            for a, b in pairwise(widths)
        )
        self.levels = nn.ModuleList(_level(axes, 2 * each, each, blocks) for each in widths[1:])
        self.head = nn.Sequential(Residual(axes, widths[-1], widths[-1]), conv(widths[-1], 1, 1))

    def forward(self, x: Tensor, skips: list[Tensor]) -> Tensor:
        for widen, level, skip in zip(self.widenings, self.levels, skips[::-1], strict=True):
            x = level(torch.cat([widen(x)[:, :, : skip.shape[2]], skip], dim=1))
        return self.head(x)[:, 0]


class Analysis(nn.Module):
    def __init__(self, settings: UNetSettings, bands: int) -> None:
        super().__init__()
        widths = [settings.width * times for times in (1, 2, 4, 8)]
        self.down = Down(2, [1, *widths], settings.blocks)
        self.bottom, self.side = (Residual(2, widths[-1], widths[-1]) for _ in range(2))
        self.up = Up(2, [widths[-1], *widths[::-1]], settings.blocks)
        self.head = nn.Linear(bands, ORDER + 1 if settings.source_filter else bands)

    def forward(self, mel: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, frames, bands) -> the speech features, and the map that describes the channel."""
        x, skips = self.down(mel[:, None, :, :-1])
        return self.head(functional.pad(self.up(self.bottom(x), skips), (0, 1))), self.side(x)


class ChannelFeatures(nn.Module):
    def __init__(self, settings: UNetSettings) -> None:
        super().__init__()
        width = 8 * settings.width
        self.first = Residual(2, width, 2 * width)
        self.down = Down(2, [2 * width, width, width], settings.blocks)
        self.last = Residual(2, width, width // 2)

    def forward(self, side: Tensor) -> Tensor:
        """(batch, channels, frames / 16, 4), of 64 frames or more -> (batch, channels / 2)."""
        return self.last(self.down(self.first(side))[0]).mean((2, 3))


class WaveChannel(nn.Module):
    def __init__(self, settings: UNetSettings) -> None:
        super().__init__()
        widths = [settings.width * times for times in (1, 2, 4, 8, 16)]
        self.down = Down(1, [1, *widths], settings.blocks)
        self.bottom = Residual(1, widths[-1], 12 * settings.width)
        self.up = Up(1, [widths[-1], *widths[::-1]], settings.blocks)

    def forward(self, samples: Tensor, channel: Tensor) -> Tensor:
        """(batch, samples) -> the same, through the channel that each vector describes."""
        count = samples.shape[1]
        x, skips = self.down(functional.pad(samples, (0, 63 - count % 64))[:, None])
        x = torch.cat([self.bottom(x), channel[..., None].expand(-1, -1, x.shape[2])], dim=1)
        return self.up(x, skips)[:, :count].float()


class SelfRemaster(Network):
    job = "restorer"
    exported = ("log_mel", "coherence")
    ripples: Tensor
    to_bands: Tensor

    def __init__(self, settings: UNetSettings, spec: MelSpec) -> None:
        super().__init__()
        self.bands, self.source_filter = spec.bands, settings.source_filter
        self.features = spec.bands + (PEAK_FEATURES + 2) * settings.source_filter
        self.analysis = Analysis(settings, spec.bands)
        self.channel_features, self.channel = ChannelFeatures(settings), WaveChannel(settings)
        self.register_buffer("ripples", torch.from_numpy(harmonic_ripples(spec)), False)
        self.register_buffer("to_bands", torch.from_numpy(cepstra_to_bands(spec, ORDER)), False)
        reach = 60 * settings.blocks + 80
        self.context = Context(reach, reach, stride=16, multiple=16)

    def parts(self) -> list[nn.Module]:
        return [self.analysis, self.channel_features, self.channel]

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        """From (batch, frames, features), as `restorer_features` gives them:

        speech: the speech features, a log-mel or mel-cepstra. log_mel: what is synthesised.
        coherence: 0, since all is made anew. side: what `channel_features` takes.
        """
        speech, side = self.analysis((features[..., : self.bands].clamp(min=-12) - CENTRE) / SPREAD)
        if self.source_filter:
            speech = speech.float()
            pitch, voicing = features[..., -2].round().clamp(0, CLASSES - 1), features[..., -1:]
            log_mel = speech @ self.to_bands + CENTRE + voicing * self.ripples[pitch.long()]
        else:
            speech = log_mel = speech.float() * SPREAD + CENTRE
        return {"speech": speech, "log_mel": log_mel, "coherence": log_mel * 0, "side": side}

    def degrade(self, samples: Tensor, outputs: dict[str, Tensor], varied: bool = False) -> Tensor:
        """(batch, samples) through the channels of the recordings that gave `outputs`."""
        vectors = self.channel_features(outputs["side"])
        return self.channel(samples, vectors[torch.arange(len(samples)) % len(vectors)])
