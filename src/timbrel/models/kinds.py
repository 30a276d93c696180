"""The fixed table of networks that a recipe or a bundle can name."""

from typing import Annotated

from pydantic import Field

from timbrel.models.lightvoc import ExcitedLightVoc, LightVocSettings, PolarLightVoc
from timbrel.models.network import Network
from timbrel.models.selfremaster import Analysis, AnalysisSettings
from timbrel.models.upsampling import UpsamplingGenerator, UpsamplingSettings

NetworkSettings = Annotated[
    AnalysisSettings | LightVocSettings | UpsamplingSettings, Field(discriminator="kind")
]


def build_network(settings: NetworkSettings, bands: int) -> Network:
    """`bands` sizes the networks that take one convention's mel as it is."""
    match settings:
        case AnalysisSettings():
            return Analysis(settings)
        case LightVocSettings(head="excitation"):
            return ExcitedLightVoc(settings)
        case LightVocSettings():
            return PolarLightVoc(settings, bands)
    return UpsamplingGenerator(settings, bands)
