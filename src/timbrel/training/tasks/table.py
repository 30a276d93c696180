"""Which task trains which network."""

from timbrel.models.lightvoc import LightVocSettings
from timbrel.models.selfremaster import AnalysisSettings
from timbrel.training.crops import Crops
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.excited import ExcitedTask
from timbrel.training.tasks.restorer import RestorerTask
from timbrel.training.tasks.task import Task
from timbrel.training.tasks.waveform import WaveformTask


def build_task(recipe: Recipe, noise: Crops | None = None) -> Task:
    match recipe.network:
        case AnalysisSettings():
            return RestorerTask(recipe, noise)
        case LightVocSettings(head="excitation"):
            return ExcitedTask(recipe, noise)
    return WaveformTask(recipe, noise)
