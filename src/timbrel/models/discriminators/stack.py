"""What every discriminator is made of, and what it returns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from timbrel.errors import TimbrelError


class DiscriminatorOutput(NamedTuple):
    score: Tensor  # (batch, ...): towards 1 for real, 0 for generated
    features: list[Tensor]


type Signals = Tensor | Sequence[Tensor]


def waveforms_of(signals: Signals) -> list[Tensor]:
    """One or several, each (batch, samples) or (batch, 1, samples) -> each (batch, samples)."""
    given = [signals] if isinstance(signals, Tensor) else list(signals)
    flat = [each.squeeze(1) if each.ndim == 3 else each for each in given]
    if not flat or any(each.ndim != 2 or each.shape[1] == 1 for each in flat):
        shapes = [tuple(each.shape) for each in given]
        raise TimbrelError(f"audio must be (batch, samples) or (batch, 1, samples), not {shapes}")
    return flat


class Stack(nn.Module):
    """Layers that each give a feature map after a leaky ReLU, then a layer that scores."""

    def __init__(
        self,
        layers: Iterable[nn.Module],
        score: nn.Module,
        slope: float = 0.2,
        score_is_feature: bool = False,
    ) -> None:
        super().__init__()
        self.layers, self.score = nn.ModuleList(layers), score
        self.slope, self.score_is_feature = slope, score_is_feature

    def forward(self, x: Tensor) -> DiscriminatorOutput:
        features = []
        for layer in self.layers:
            x = functional.leaky_relu(layer(x), self.slope)
            features.append(x)
        score = self.score(x)
        return DiscriminatorOutput(score, [*features, score] if self.score_is_feature else features)
