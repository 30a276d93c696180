"""The fixed table of networks that a recipe or a bundle can name."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from timbrel.models.lightvoc import LightVocSettings, lightvoc
from timbrel.models.network import Network
from timbrel.models.selfremaster import Analysis, AnalysisSettings

NetworkSettings = Annotated[AnalysisSettings | LightVocSettings, Field(discriminator="kind")]

_NETWORKS: dict[str, Callable[[Any], Network]] = {"selfremaster": Analysis, "lightvoc": lightvoc}


def build_network(settings: NetworkSettings) -> Network:
    return _NETWORKS[settings.kind](settings)
