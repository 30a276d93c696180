"""Small discriminators on the mel, which keep a predicted mel from blurring."""

from typing import Literal

from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from timbrel.documents import Settings
from timbrel.dsp.logmel import NATIVE
from timbrel.models.discriminators.stack import DiscriminatorOutput, Stack


class MelPatchSettings(Settings):
    kind: Literal["mel-patch"]
    channels: int = 32


class MelPatch(nn.Module):
    def __init__(self, settings: MelPatchSettings) -> None:
        super().__init__()
        width = settings.channels
        self.stack = Stack(
            [
                weight_norm(nn.Conv2d(4, width, 3, 1, 1)),
                weight_norm(nn.Conv2d(width, 2 * width, 3, (1, 2), 1)),
                weight_norm(nn.Conv2d(2 * width, 2 * width, 3, 2, 1)),
                weight_norm(nn.Conv2d(2 * width, 2 * width, 3, (2, 1), 1)),
            ],
            weight_norm(nn.Conv2d(2 * width, 1, 3, 1, 1)),
        )

    def forward(self, signals: list[Tensor]) -> list[DiscriminatorOutput]:
        """signals[0]: (batch, frames, bands), both even."""
        batch, frames, bands = signals[0].shape
        patches = signals[0].reshape(batch, frames // 2, 2, bands // 2, 2).transpose(2, 3)
        return [self.stack(patches.flatten(3).permute(0, 3, 1, 2))]


class MelFramesSettings(Settings):
    kind: Literal["mel-frames"]
    channels: int = 256


class MelFrames(nn.Module):
    """It sees whole spectra, so it knows what belongs in each band."""

    def __init__(self, settings: MelFramesSettings) -> None:
        super().__init__()
        width = settings.channels
        layers = [(NATIVE.bands, 1), (width, 2), (width, 2), (width, 1)]
        self.stack = Stack(
            [weight_norm(nn.Conv2d(size, width, (3, 1), step, (1, 0))) for size, step in layers],
            weight_norm(nn.Conv2d(width, 1, (3, 1), 1, (1, 0))),
        )

    def forward(self, signals: list[Tensor]) -> list[DiscriminatorOutput]:
        """signals[0]: (batch, frames, bands)."""
        return [self.stack(signals[0][:, :, None].permute(0, 3, 1, 2))]
