"""A small network that hears phonetic features in a mel. Only training uses it."""

from typing import Literal

from torch import Tensor, nn
from torch.nn import functional

from timbrel.context import Context
from timbrel.documents import Settings
from timbrel.models.conformer import TimeConv
from timbrel.models.network import Network
from timbrel.models.selfremaster import REDUCTION_FACTOR
from timbrel.models.sequences import CENTRE, SPREAD

BANDS = 84  # up to 7 kHz, which nearly every corpus has
KERNEL = 5


class ListenerSettings(Settings):
    kind: Literal["listener"]
    layers: int
    width: int
    outputs: int  # the width of the self-supervised model that it learns from


class Listener(Network):
    job = "listener"
    exported = ("phonetic",)
    features = BANDS

    def __init__(self, settings: ListenerSettings) -> None:
        super().__init__()
        width, reach = settings.width, REDUCTION_FACTOR * (settings.layers * (KERNEL // 2) + 1)
        self.stem = nn.Linear(REDUCTION_FACTOR * BANDS, width)
        self.layers = nn.ModuleList(
            TimeConv(width, width, KERNEL, KERNEL // 2) for _ in range(settings.layers)
        )
        self.head = nn.Linear(width, settings.outputs)
        self.context = Context(reach, reach, REDUCTION_FACTOR, REDUCTION_FACTOR)

    def forward(self, log_mel: Tensor) -> dict[str, Tensor]:
        """(batch, frames, bands) -> phonetic: (batch, steps, outputs)."""
        x = (log_mel[..., :BANDS] - CENTRE) / SPREAD
        x = self.stem(x.reshape(len(x), -1, REDUCTION_FACTOR * BANDS))
        for layer in self.layers:
            x = x + functional.silu(layer(functional.layer_norm(x, x.shape[2:])))
        return {"phonetic": self.head(functional.layer_norm(x, x.shape[2:])).float()}
