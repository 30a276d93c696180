"""Which task trains which network."""

from timbrel.models.again_vc import AgainSettings
from timbrel.models.cotatron.settings import CotatronSettings
from timbrel.models.lightvoc import LightVocSettings
from timbrel.models.remaster_paper import UNetSettings
from timbrel.models.selfremaster import AnalysisSettings
from timbrel.training.crops import Crops
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.again_vc import AgainTask
from timbrel.training.tasks.cotatron import CotatronTask
from timbrel.training.tasks.excited import ExcitedTask
from timbrel.training.tasks.imitation import ImitationTask
from timbrel.training.tasks.remaster import RemasterTask
from timbrel.training.tasks.restorer import RestorerTask
from timbrel.training.tasks.task import Task
from timbrel.training.tasks.waveform import WaveformTask


def build_task(recipe: Recipe, noise: Crops | None = None, clean: Crops | None = None) -> Task:
    match recipe.network:
        case AgainSettings(source_filter=True) if recipe.mode:
            return ImitationTask(recipe, noise)
        case AgainSettings():
            return AgainTask(recipe, noise)
        case CotatronSettings():
            return CotatronTask(recipe, noise)
        case AnalysisSettings() | UNetSettings() if recipe.mode:
            return RemasterTask(recipe, noise, clean)
        case AnalysisSettings() | UNetSettings():
            return RestorerTask(recipe, noise)
        case LightVocSettings(head="excitation"):
            return ExcitedTask(recipe, noise)
    return WaveformTask(recipe, noise)
