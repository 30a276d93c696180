"""A small causal network that tells speech from music, singing and other wanted sound."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from timbrel.context import Context
from timbrel.documents import Settings
from timbrel.dsp.logmel import NATIVE
from timbrel.dsp.timeline import DELAYS, FRAMES, LABELS
from timbrel.models.cache import with_left_context
from timbrel.models.layout import cells, image
from timbrel.models.network import Network
from timbrel.models.sequences import CENTRE, SPREAD

QUIETEST = -7.5  # of a log-mel at the nominal level
GROUPS = 5  # of bands, over each of which the convolutions' findings are pooled
DILATIONS = (1, 2, 4, 8, 12)


class ClassifierSettings(Settings):
    kind: Literal["classifier"]
    channels: tuple[int, int, int]  # at 100, 50 and 25 bands
    width: int


class CausalConv(nn.Conv2d):
    """Of (batch, channels, frames, bands), with a ReLU. Each size is divided by its stride."""

    def __init__(
        self, inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int] = (1, 1)
    ) -> None:
        super().__init__(inputs, outputs, kernel, stride, (0, (kernel[1] - stride[1]) // 2))
        self.earlier = kernel[0] - stride[0]

    def forward(self, x: Tensor) -> Tensor:
        if self.earlier:
            x = image(with_left_context(cells(x), self.earlier, repeat=True))
        return super().forward(x).relu()


class DilatedBlock(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm = nn.LayerNorm(width)
        self.taps = nn.Linear(3 * width, 2 * width)
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, steps, width) -> the same shape."""
        gap, now = self.dilation, self.norm(x)
        past = with_left_context(now, 2 * gap)
        taps = torch.cat([past[:, : -2 * gap], past[:, gap:-gap], now], dim=2)
        return x + self.out(functional.glu(self.taps(taps)))


class Classifier(Network):
    job = "classifier"
    streams = True
    exported = tuple(DELAYS)

    def __init__(self, settings: ClassifierSettings) -> None:
        super().__init__()
        fine, medium, coarse = settings.channels
        self.stem = CausalConv(1, fine, (4, 5), (2, 1))
        self.halve = CausalConv(fine, medium, (4, 4), (2, 2))
        self.medium = CausalConv(medium, medium, (3, 3))
        self.quarter = CausalConv(medium, coarse, (2, 4), (2, 2))
        self.coarse = CausalConv(coarse, coarse, (3, 3))
        self.squeeze = nn.Linear(2 * GROUPS * coarse, settings.width)
        self.blocks = nn.Sequential(*(DilatedBlock(settings.width, gap) for gap in DILATIONS))
        self.norm = nn.LayerNorm(settings.width)
        self.head = nn.Linear(settings.width, len(DELAYS) * len(LABELS))
        self.features = FRAMES * NATIVE.bands
        self.context = Context(left_context=2 * sum(DILATIONS) + 4, lookahead=0)

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        """(batch, steps, features) -> for each delay, (batch, steps, labels) logits."""
        log_mel = features.reshape(features.shape[0], -1, NATIVE.bands, 1)
        x = self.halve(self.stem(image(2 * (log_mel.clamp(min=QUIETEST) - CENTRE) / SPREAD)))
        x = self.quarter(x + self.medium(x))
        groups = cells(x + self.coarse(x)).unflatten(2, (GROUPS, -1))
        x = self.squeeze(torch.cat([groups.mean(3), groups.amax(3)], dim=3).flatten(2))
        logits = self.head(self.norm(self.blocks(x))).float()
        return dict(zip(DELAYS, logits.chunk(len(DELAYS), dim=2), strict=True))
