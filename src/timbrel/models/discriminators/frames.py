"""A discriminator on spectrograms that takes bins as channels, which is fast on a CPU."""

from typing import Literal

from torch import Tensor, nn, view_as_real
from torch.nn.utils.parametrizations import weight_norm

from timbrel.documents import Settings
from timbrel.dsp.stft import stft
from timbrel.models.discriminators.stack import DiscriminatorOutput, Signals, Stack, waveforms_of

FLOOR = 1e-7  # of a bin's power, where speech has an RMS of about 0.1


class SpectralFramesSettings(Settings):
    kind: Literal["spectral-frames"]
    channels: int = 64
    sizes: tuple[int, ...] = (64, 256)  # of the windows; short ones show each pulse and burst


def _block(bins: int, width: int) -> Stack:
    layers = [(bins, width, 1), (width, width, 2), (width, 2 * width, 2), (2 * width, 2 * width, 2)]
    return Stack(
        [weight_norm(nn.Conv2d(a, b, (1, 5), (1, step), (0, 2))) for a, b, step in layers],
        weight_norm(nn.Conv2d(2 * width, 1, (1, 3), 1, (0, 1))),
    )


def _levels(samples: Tensor, size: int) -> Tensor:
    """(batch, samples) -> (batch, bins, 1, frames): log powers, centred on those of speech."""
    real, imaginary = view_as_real(stft(samples.float() * size**-0.5, size)).unbind(-1)
    levels = 0.4 * (real * real + imaginary * imaginary + FLOOR).log() + 4.5
    return levels[:, None].permute(0, 3, 1, 2)


class SpectralFrames(nn.Module):
    def __init__(self, settings: SpectralFramesSettings) -> None:
        super().__init__()
        self.sizes = settings.sizes
        self.blocks = nn.ModuleList(_block(size // 2 + 1, settings.channels) for size in self.sizes)

    def forward(self, signals: Signals) -> list[DiscriminatorOutput]:
        samples = waveforms_of(signals)[0]
        pairs = zip(self.blocks, self.sizes, strict=True)
        return [block(_levels(samples, size)) for block, size in pairs]
