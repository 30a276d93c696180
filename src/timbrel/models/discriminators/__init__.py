"""Discriminators. Each maps a list of (batch, ...) signals to scores and features.

The first signal is the model's output. Any others are its half-rate and quarter-rate ones.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import Field
from torch import nn

from timbrel.models.discriminators.combd import CoMBD, CoMBDSettings
from timbrel.models.discriminators.frames import SpectralFrames, SpectralFramesSettings
from timbrel.models.discriminators.hifigan import MPD, MSD, MPDSettings, MSDSettings
from timbrel.models.discriminators.mel import (
    MelFrames,
    MelFramesSettings,
    MelPatch,
    MelPatchSettings,
)
from timbrel.models.discriminators.mrsd import MRSD, MRSDSettings
from timbrel.models.discriminators.sbd import SBD, SBDSettings
from timbrel.models.discriminators.stack import DiscriminatorOutput, Signals

DiscriminatorSettings = Annotated[
    CoMBDSettings
    | SBDSettings
    | MRSDSettings
    | MPDSettings
    | MSDSettings
    | SpectralFramesSettings
    | MelFramesSettings
    | MelPatchSettings,
    Field(discriminator="kind"),
]

_DISCRIMINATORS: dict[str, Callable[[Any], nn.Module]] = {
    "combd": CoMBD,
    "sbd": SBD,
    "mrsd": MRSD,
    "mpd": MPD,
    "msd": MSD,
    "spectral-frames": SpectralFrames,
    "mel-frames": MelFrames,
    "mel-patch": MelPatch,
}


class Discriminators(nn.ModuleList):
    def __init__(self, settings: Sequence[DiscriminatorSettings]) -> None:
        super().__init__(_DISCRIMINATORS[each.kind](each) for each in settings)

    def forward(self, signals: Signals) -> list[DiscriminatorOutput]:
        return [output for discriminator in self for output in discriminator(signals)]
