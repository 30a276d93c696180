"""Discriminators. Each maps a list of signals, the full-rate one first, to verdicts."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import Field
from torch import Tensor, nn

from timbrel.models.discriminators.mel import MelPatch, MelPatchSettings
from timbrel.models.discriminators.stack import Verdict

DiscriminatorSettings = MelPatchSettings

_DISCRIMINATORS: dict[str, Callable[[Any], nn.Module]] = {"mel-patch": MelPatch}


class Discriminators(nn.ModuleList):
    def __init__(self, settings: Sequence[DiscriminatorSettings]) -> None:
        super().__init__(_DISCRIMINATORS[each.kind](each) for each in settings)

    def forward(self, signals: list[Tensor]) -> list[Verdict]:
        return [verdict for discriminator in self for verdict in discriminator(signals)]
