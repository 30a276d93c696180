"""The compact aligner, which names the phone at every step at once."""

import torch
from torch import Tensor, nn

from timbrel.models.cotatron.settings import CotatronSettings, RecogniserSettings
from timbrel.models.sequences import CENTRE, SPREAD, Conv, active, instance_norm, stack_frames
from timbrel.text.symbols import BETWEEN, SPACE, SYMBOLS

PRIOR_WEIGHT = 0.7  # without it the commonest phones, and pauses above all, swallow the rest


class PhoneRecogniser(nn.Module):
    prior: Tensor
    classes: Tensor

    def __init__(self, settings: CotatronSettings, sizes: RecogniserSettings, bands: int) -> None:
        super().__init__()
        width, self.reduction_factor = sizes.width, settings.reduction_factor
        self.stem = Conv(self.reduction_factor * bands * 2, width, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(Conv(width, width, 3), nn.ReLU(), nn.Linear(width, width))
            for _ in range(sizes.blocks)
        )
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.head = nn.Linear(width, len(SYMBOLS))
        self.register_buffer("prior", torch.full((len(SYMBOLS),), 1 / len(SYMBOLS)))
        classes = torch.arange(len(SYMBOLS)).masked_fill(torch.from_numpy(BETWEEN), SPACE)
        self.register_buffer("classes", classes, False)

    def log_probs(self, mel: Tensor, mask: Tensor) -> Tensor:
        """(batch, frames, bands) -> (batch, steps, SYMBOLS): each phone's log probability."""
        own = instance_norm(mel, active(mel) * mask)[1].mean
        x = self.stem(
            stack_frames(torch.cat([mel - CENTRE, mel - own], 2) / SPREAD, self.reduction_factor)
        )
        mask = mask[:, :: self.reduction_factor]
        for block in self.blocks:
            x = x + block(self.norm(x) * mask)
        return self.head(self.norm(x)).float().log_softmax(2)

    def forward(self, mel: Tensor, symbols: Tensor, text: None, mask: Tensor) -> dict[str, Tensor]:
        """scores: (batch, steps, symbols), log likelihoods; best: that of the likeliest phone.

        log_probs: like scores, but log probabilities.
        """
        log_probs, mask = self.log_probs(mel, mask), mask[:, :: self.reduction_factor]
        if self.training:
            self.prior.lerp_((log_probs.detach().exp() * mask).sum((0, 1)) / mask.sum(), 0.05)
        likelihoods = log_probs - PRIOR_WEIGHT * (self.prior + 1e-3).log()
        asked = self.classes[symbols][:, None].expand(-1, log_probs.shape[1], -1)
        return {
            "scores": likelihoods.gather(2, asked),
            "best": likelihoods.amax(2),
            "log_probs": log_probs.gather(2, asked),
        }
