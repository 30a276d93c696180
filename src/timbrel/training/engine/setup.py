"""What a run needs before its first step: its task, its data and any earlier state."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from timbrel import __version__
from timbrel.documents import validate
from timbrel.errors import TimbrelError
from timbrel.training.checkpoints.checkpoint import load_checkpoint
from timbrel.training.checkpoints.weights import starting_point
from timbrel.training.data.corpus import INDEX, Corpus
from timbrel.training.data.sampler import Clips, Data, Sampler, Split, clips_of, split
from timbrel.training.recipe import Recipe, load_recipe
from timbrel.training.tasks.base import Task
from timbrel.training.tasks.registry import build_task


class Corpora(NamedTuple):
    """Each field is named for its option of `timbrel train`."""

    data: Sequence[Corpus]
    noise: Sequence[Corpus] = ()
    rooms: Sequence[Corpus] = ()
    clean: Sequence[Corpus] = ()
    validation: Sequence[Corpus] = ()


@dataclass(frozen=True)
class Setup:
    task: Task
    train: Data
    valid: Data
    identity: dict[str, Any]  # what the checkpoint records of how the run began
    saved: dict[str, Any] | None  # the checkpoint to go on from


def _describe(corpus: Corpus) -> dict[str, float]:
    fingerprint = zlib.crc32((corpus.folder / INDEX).read_bytes())
    return {"hours": round(corpus.index.hours, 4), "fingerprint": fingerprint}


def _for_corpora(recipe: Recipe, corpora: Sequence[Corpus], init: str | None) -> Recipe:
    """The recipe with the settings that the corpora decide."""
    if convention := Sampler(clips_of(corpora)).convention:
        return recipe.only_for(convention)
    if recipe.network.kind == "cotatron":
        from timbrel.training.tasks.conversion.voices import with_voices

        return with_voices(recipe, corpora, init)
    return recipe


def _sized(recipe: Recipe, init: str | None, saved: dict[str, Any] | None) -> Recipe:
    """A network of the default size takes that of the run or the model which it goes on from."""
    own = recipe.network.model_dump()
    default = load_recipe("vocoder" if recipe.vocodes else "restorer").network
    added = {"channel": own["channel"]} if "channel" in own else {}  # which is no matter of size
    if not (saved or init) or own != default.model_dump() | added:
        return recipe
    earlier = saved["recipe"]["network"] if saved else starting_point(str(init))[1]
    if any(earlier.get(key) != own.get(key) for key in ("kind", "head")):
        return recipe
    return recipe.model_copy(update={"network": default.model_validate(earlier | added)})


def _gist(recipe: Recipe) -> object:
    """What an upgrade leaves alone, though it may change the rest of a built-in recipe."""
    return recipe.mode, recipe.network.kind


def _other_settings(run: Path, key: str) -> TimbrelError:
    return TimbrelError(
        f"{run}: this run began with other settings ({key}); repeat them, or start afresh by "
        "moving this folder away. `train --init` can take its weights"
    )


def _datasets(task: Task, corpora: Corpora, on_note: Callable[[str], None]) -> tuple[Data, Data]:
    """To train on, and held out."""
    speech = task.filter_clips(clips_of(corpora.data), on_note)
    if corpora.validation:
        speech_split = Split(speech, task.filter_clips(clips_of(corpora.validation), on_note))
    else:
        speech_split = split(speech)
    noise, rooms, clean = (
        split(clips_of(each)) for each in (corpora.noise, corpora.rooms, corpora.clean)
    )

    def sampler(clips: Clips) -> Sampler | None:
        return Sampler(clips, task.recipe.data.balance_speakers) if clips else None

    def data(speech: Clips, *others: Clips) -> Data:
        return Data(Sampler(speech, task.recipe.data.balance_speakers), *map(sampler, others))

    train = data(speech_split.train, noise.train, rooms.train, clean.train)
    valid = data(speech_split.valid, noise.valid, rooms.valid, clean.valid)
    return train, valid


def set_up(
    recipe: Recipe, corpora: Corpora, run: Path, init: str | None, on_note: Callable[[str], None]
) -> Setup:
    """A folder that is neither empty nor this same run is an error."""
    begun = run.exists() and not all(path.name.startswith(".") for path in run.iterdir())
    saved = load_checkpoint(run) if begun else None
    task = build_task(_for_corpora(_sized(recipe, init, saved), corpora.data, init), on_note)
    identity: dict[str, Any] = {"init": init and Path(init).name, "version": __version__}
    identity |= {key: list(map(_describe, each)) for key, each in corpora._asdict().items()}
    if saved:
        first = validate(saved["recipe"], Recipe, run)
        if first.model_dump() != task.recipe.model_dump():
            if saved["version"] == __version__ or _gist(first) != _gist(task.recipe):
                raise _other_settings(run, "recipe")
            on_note(f"{run}: going on with the recipe that it began with, in {saved['version']}")
            task = build_task(first)
        identity |= {"init": identity["init"] or saved["init"], "version": saved["version"]}
        for key, value in identity.items():
            if saved[key] != value:
                raise _other_settings(run, key)
    identity["recipe"] = task.recipe.model_dump(mode="json")
    train, valid = _datasets(task, corpora, on_note)
    task.check(train, on_note)
    return Setup(task, train, valid, identity, saved)
