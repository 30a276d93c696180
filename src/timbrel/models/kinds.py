"""The fixed table of networks that a recipe or a bundle can name."""

from typing import Annotated

from pydantic import Field

from timbrel.documents import Settings
from timbrel.dsp.melspec import MelSpec
from timbrel.models.again_vc import AgainSettings, AgainVC
from timbrel.models.classifier import Classifier, ClassifierSettings
from timbrel.models.cotatron.network import Cotatron
from timbrel.models.cotatron.settings import CotatronSettings
from timbrel.models.lightvoc import ExcitedLightVoc, LightVocSettings, PolarLightVoc
from timbrel.models.live_vc import LiveSettings, LiveVC
from timbrel.models.network import Network
from timbrel.models.remaster_paper import SelfRemaster, UNetSettings
from timbrel.models.selfremaster import Analysis, AnalysisSettings
from timbrel.models.upsampling import UpsamplingGenerator, UpsamplingSettings

NetworkSettings = Annotated[
    AgainSettings
    | AnalysisSettings
    | ClassifierSettings
    | CotatronSettings
    | LightVocSettings
    | LiveSettings
    | UNetSettings
    | UpsamplingSettings,
    Field(discriminator="kind"),
]


class Described(Settings):
    network: NetworkSettings


def build_network(settings: NetworkSettings, spec: MelSpec) -> Network:
    """`spec` sizes the networks that take one convention's mel as it is."""
    match settings:
        case AgainSettings():
            return AgainVC(settings, spec.bands)
        case AnalysisSettings():
            return Analysis(settings)
        case ClassifierSettings():
            return Classifier(settings)
        case CotatronSettings():
            return Cotatron(settings, spec.bands)
        case LightVocSettings(head="excitation"):
            return ExcitedLightVoc(settings)
        case LightVocSettings():
            return PolarLightVoc(settings, spec.bands)
        case LiveSettings():
            return LiveVC(settings)
        case UNetSettings():
            return SelfRemaster(settings, spec)
    return UpsamplingGenerator(settings, spec.bands)
