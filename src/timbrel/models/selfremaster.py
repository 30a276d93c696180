"""SelfRemaster's analysis network in compact form: a damaged mel in, the clean mel out."""

from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from timbrel.context import Context
from timbrel.documents import Settings
from timbrel.dsp.logmel import NATIVE
from timbrel.dsp.peaks import PEAK_FEATURES
from timbrel.dsp.pitch import CLASSES, harmonic_ripples
from timbrel.models.cache import ImageConv, with_left_context
from timbrel.models.channel import ArchiveChannel
from timbrel.models.conformer import ConformerSettings, conformer
from timbrel.models.layout import cells, image
from timbrel.models.network import Network
from timbrel.models.sequences import CENTRE, SPREAD

REDUCTION_FACTOR = 2  # frames that the network treats as one step
MEMORY = 32  # steps over which each band's recent mean and peak are taken
QUIETEST = -9.5  # of a log-mel at the nominal level


class AnalysisSettings(Settings):
    kind: Literal["selfremaster"]
    channels: tuple[int, int, int]  # at 100, 50 and 25 bands
    conformer: ConformerSettings
    channel: bool = False  # whether it has a channel to learn an archive through


class Residual(nn.Module):
    def __init__(self, channels: int, kernel: tuple[int, int]) -> None:
        super().__init__()
        self.first = ImageConv(channels, channels, kernel)
        self.second = nn.Conv2d(channels, channels, (1, 3), padding=(0, 1))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x).relu())


class Analysis(Network):
    """A 2-D U-Net, its weights shared across frequency, around Conformer blocks.

    The middle also names the pitch, and the decoder is handed that pitch's harmonic ripple, which
    keeps harmonics sharp where plain regression would blur them.
    """

    ripples: Tensor
    job = "restorer"
    streams = True
    exported = ("log_mel", "coherence")
    additions = ("channel.",)

    def __init__(self, settings: AnalysisSettings) -> None:
        super().__init__()
        channels, middle = settings.channels, settings.conformer
        top, flat = channels[0], channels[-1] * NATIVE.bands // 4
        kernels = [(3, 3), (3, 3), (1, 7)]
        self.stem = ImageConv(REDUCTION_FACTOR + 2 + PEAK_FEATURES, top, (3, 5))
        self.band_bias = nn.Parameter(0.2 * torch.randn(NATIVE.bands, top))
        self.encoder = nn.ModuleList(map(Residual, channels, kernels))
        self.down = nn.ModuleList(
            nn.Conv2d(fine, coarse, (1, 4), (1, 2), (0, 1)) for fine, coarse in pairwise(channels)
        )
        self.squeeze = nn.Linear(flat, middle.width)
        self.conformer = conformer(middle)
        self.expand = nn.Linear(middle.width, flat)
        self.up = nn.ModuleList(nn.Linear(coarse, 2 * fine) for fine, coarse in pairwise(channels))
        self.decoder = nn.ModuleList(map(Residual, channels, kernels))
        self.ripple_out = nn.Linear(top, REDUCTION_FACTOR)
        self.clues_in = nn.Linear(CLASSES + PEAK_FEATURES, middle.width)
        self.pitch_head = nn.Linear(middle.width, REDUCTION_FACTOR * CLASSES)
        self.ripple_in = nn.Linear(REDUCTION_FACTOR, top)
        self.head = nn.Linear(top, 5 * REDUCTION_FACTOR)
        self.channel = ArchiveChannel() if settings.channel else None
        self.features = NATIVE.bands + PEAK_FEATURES
        self.register_buffer("ripples", torch.from_numpy(harmonic_ripples(NATIVE)), False)
        convolutions = 5  # on the longest path, each one step wide to either side
        self.context = Context(
            left_context=REDUCTION_FACTOR * (middle.left_context + convolutions + MEMORY),
            lookahead=REDUCTION_FACTOR * (middle.lookahead + convolutions + 1) - 1,
            stride=REDUCTION_FACTOR,
            multiple=REDUCTION_FACTOR * middle.window,
        )

    def degrade(self, samples: Tensor, outputs: dict[str, Tensor], varied: bool = False) -> Tensor:
        """(batch, samples) through the archive's channel."""
        assert self.channel
        return self.channel(samples, varied)

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        """From (batch, frames, features), as `restorer_features` gives them:

        log_mel: (batch, frames, bands), that of the clean speech.
        coherence: the same shape, 0 to 1: how much of the input there is the clean waveform.
        pitch_logits: (batch, frames, CLASSES).
        """
        batch, bands = features.shape[0], NATIVE.bands
        log_mel, peaks = features[..., :bands], features[..., bands : bands + PEAK_FEATURES]
        peaks = peaks.reshape(batch, -1, REDUCTION_FACTOR, PEAK_FEATURES).mean(2)
        source = (log_mel.clamp(min=QUIETEST) - CENTRE) / SPREAD
        steps = source.reshape(batch, -1, REDUCTION_FACTOR, bands).transpose(
            1, 2
        )  # (batch, reduction, steps, bands)
        recent = with_left_context(steps.mean(1, keepdim=True), MEMORY - 1, axis=2, repeat=True)
        mean, peak = (
            pool(recent, (MEMORY, 1), 1) for pool in (functional.avg_pool2d, functional.max_pool2d)
        )
        planes = [
            cells(steps),
            cells(mean),
            cells(peak),
            peaks[:, :, None].expand(-1, -1, bands, -1),
        ]
        x = self.stem(image(torch.cat(planes, dim=3)))
        x = x + self.band_bias.T[:, None].to(x.dtype)
        fine = self.encoder[0](x)
        medium = self.encoder[1](self.down[0](fine))
        coarse = self.encoder[2](self.down[1](medium))

        source_ripple = self.ripple_out(cells(fine)).transpose(2, 3).contiguous()
        salience = functional.linear(source_ripple, 0.25 * self.ripples)
        clues = self.clues_in(torch.cat([salience.mean(2), 4 * peaks], dim=2))
        x = self.squeeze(cells(coarse).flatten(2)) + clues
        for block in self.conformer:
            x = block(x)
        pitch_logits = self.pitch_head(x).unflatten(2, (REDUCTION_FACTOR, CLASSES)) + salience
        ripple = pitch_logits.float().softmax(3) @ self.ripples  # (batch, steps, reduction, bands)

        x = self.decoder[2](coarse + image(self.expand(x).unflatten(2, (bands // 4, -1))))
        x = self.decoder[1](medium + image(_widen(self.up[1](cells(x)))))
        x = _widen(self.up[0](cells(x))) + self.ripple_in(ripple.transpose(2, 3))
        x = self.head(cells(self.decoder[0](fine + image(x))))
        parts = x.transpose(2, 3).reshape(batch, -1, 5, bands).float()
        trust, change, invented, voicing, coherence = parts.unbind(2)

        invented = invented + voicing * ripple.flatten(1, 2)
        kept = (trust + 1).sigmoid()
        clean = kept * (source + change) + (1 - kept) * invented
        return {
            "log_mel": clean * SPREAD + CENTRE,
            "coherence": coherence.sigmoid(),
            "pitch_logits": pitch_logits.flatten(1, 2).float(),
        }


def _widen(x: Tensor) -> Tensor:
    """Trade half the channels for twice the bands."""
    return x.reshape(x.shape[0], -1, 2 * x.shape[2], x.shape[3] // 2)
