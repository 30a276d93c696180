"""Which task trains which network."""

from timbrel.training.crops import Crops
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.restorer import RestorerTask
from timbrel.training.tasks.task import Task
from timbrel.training.tasks.vocoder import VocoderTask

_TASKS: dict[str, type[Task]] = {"selfremaster": RestorerTask, "lightvoc": VocoderTask}


def build_task(recipe: Recipe, noise: Crops | None) -> Task:
    return _TASKS[recipe.network.kind](recipe, noise)
