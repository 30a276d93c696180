"""A small speaker encoder, which tells a converter in training how like a voice its speech is."""

from torch import Tensor, nn
from torch.nn import functional

from timbrel.dsp.envelope import NATIVE
from timbrel.models.sequences import Conv, folded, sounding

BANDS = 84  # to 7 kHz; higher ones tell more of the recording than of the voice


class Voiceprint(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = nn.Linear(2 * BANDS, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(Conv(width, width, 3, dilation), nn.ReLU()) for dilation in (1, 2, 1)
        )
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.traits = nn.Linear(width, 2 * width)
        self.head = nn.Linear(2 * width, width)

    def forward(self, envelope: Tensor) -> Tensor:
        """(batch, frames, bands) -> (batch, width), of unit length."""
        envelope = envelope[..., : NATIVE.bands]
        weights = folded(sounding(envelope.detach()), 2).amax(2, keepdim=True)
        loudness = (0.5 * envelope[..., :BANDS]).exp()  # in which a faint background counts little
        loudness = loudness * (weights.mean(1, True) / loudness.square().mean((1, 2), True)).sqrt()
        x = self.stem(folded(loudness - 0.7, 2))
        for block in self.blocks:
            x = x + block(self.norm(x))
        traits = (self.traits(self.norm(x)).relu() * weights).sum(1) / weights.sum(1)
        return functional.normalize(self.head(traits).float(), dim=1)
