"""The compact aligner, which names the sound at every step at once."""

import torch
from torch import Tensor, nn

from timbrel.models.cotatron.settings import CotatronSettings, ListenerSettings
from timbrel.models.sequences import CENTRE, SPREAD, Conv, folded, instance_norm, sounding
from timbrel.text.symbols import BETWEEN, SPACE, SYMBOLS

PRIOR_WEIGHT = 0.7  # without it the commonest sounds, and pauses above all, swallow the rest


class Listener(nn.Module):
    prior: Tensor
    classes: Tensor

    def __init__(self, settings: CotatronSettings, sizes: ListenerSettings, bands: int) -> None:
        super().__init__()
        width, self.fold = sizes.width, settings.fold
        self.stem = Conv(self.fold * bands * 2, width, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(Conv(width, width, 3), nn.ReLU(), nn.Linear(width, width))
            for _ in range(sizes.blocks)
        )
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.head = nn.Linear(width, len(SYMBOLS))
        self.register_buffer("prior", torch.full((len(SYMBOLS),), 1 / len(SYMBOLS)))
        classes = torch.arange(len(SYMBOLS)).masked_fill(torch.from_numpy(BETWEEN), SPACE)
        self.register_buffer("classes", classes, False)

    def sounds(self, mel: Tensor, real: Tensor) -> Tensor:
        """(batch, frames, bands) -> (batch, steps, SYMBOLS): each sound's log probability."""
        own = instance_norm(mel, sounding(mel) * real)[1].mean
        x = self.stem(folded(torch.cat([mel - CENTRE, mel - own], 2) / SPREAD, self.fold))
        real = real[:, :: self.fold]
        for block in self.blocks:
            x = x + block(self.norm(x) * real)
        return self.head(self.norm(x)).float().log_softmax(2)

    def forward(self, mel: Tensor, symbols: Tensor, text: None, real: Tensor) -> dict[str, Tensor]:
        """scores: (batch, steps, symbols), log likelihoods; best: that of the likeliest sound.

        sounds: like scores, but log probabilities.
        """
        sounds, real = self.sounds(mel, real), real[:, :: self.fold]
        if self.training:
            self.prior.lerp_((sounds.detach().exp() * real).sum((0, 1)) / real.sum(), 0.05)
        likelihoods = sounds - PRIOR_WEIGHT * (self.prior + 1e-3).log()
        asked = self.classes[symbols][:, None].expand(-1, sounds.shape[1], -1)
        return {
            "scores": likelihoods.gather(2, asked),
            "best": likelihoods.amax(2),
            "sounds": sounds.gather(2, asked),
        }
