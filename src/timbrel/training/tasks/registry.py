"""Which task trains which network. Only the one in use is imported, with what it needs."""

from collections.abc import Callable
from importlib import import_module

from timbrel.errors import TimbrelError
from timbrel.models.again_vc import AgainSettings
from timbrel.models.classifier import ClassifierSettings
from timbrel.models.cotatron.settings import CotatronSettings
from timbrel.models.lightvoc import LightVocSettings
from timbrel.models.live_vc import LiveSettings
from timbrel.models.remaster_paper import UNetSettings
from timbrel.models.selfremaster import AnalysisSettings
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.base import Task


def _home(recipe: Recipe) -> tuple[str, str]:
    match recipe.network:
        case AgainSettings(source_filter=True) if recipe.mode:
            return "conversion.parallel", "ParallelTask"
        case AgainSettings():
            return "conversion.again_vc", "AgainTask"
        case ClassifierSettings():
            return "classification.classifier", "ClassifierTask"
        case CotatronSettings():
            return "conversion.cotatron", "CotatronTask"
        case LiveSettings():
            return "conversion.distilled", "DistilledTask"
        case AnalysisSettings() if recipe.mode == "unpaired":
            return "restoration.unpaired", "UnpairedTask"
        case AnalysisSettings() | UNetSettings() if recipe.mode:
            return "restoration.remaster", "RemasterTask"
        case AnalysisSettings() | UNetSettings():
            return "restoration.restorer", "RestorerTask"
        case LightVocSettings(head="excitation") if recipe.mode:
            return "vocoding.distilled", "DistilledTask"
        case LightVocSettings(head="excitation"):
            return "vocoding.excited", "ExcitedTask"
    return "vocoding.waveform", "WaveformTask"


def build_task(recipe: Recipe, on_note: Callable[[str], None] = lambda note: None) -> Task:
    """A loss that the task lacks is an error, unless the recipe only inherited it."""
    module, name = _home(recipe)
    task: Task = getattr(import_module(f"{__package__}.{module}"), name)(recipe)
    if unknown := recipe.losses.keys() - set(task.losses):
        if unknown - recipe.inherited_losses or unknown == recipe.losses.keys():
            first = min(unknown - recipe.inherited_losses or unknown)
            raise TimbrelError(f"no loss {first!r}; this model has {', '.join(task.losses)}")
        on_note(f"leaving out inherited losses that do not apply: {', '.join(sorted(unknown))}")
        losses = {name: each for name, each in recipe.losses.items() if name not in unknown}
        task.recipe = recipe.model_copy(update={"losses": losses})
    return task
