"""The folder in which models are rebuilt. Whatever is finished there is not made again."""

import json
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from timbrel.audio.buffer import Audio
from timbrel.cli.terminal import say
from timbrel.evaluation.measures import Scores
from timbrel.files import staged
from timbrel.training.data.corpus import RATE
from timbrel.training.data.prepare import Entry, write_corpus
from timbrel.training.engine import loop
from timbrel.training.engine.hardware import Hardware
from timbrel.training.export.export import export_run
from timbrel.training.recipe import load_recipe

type Builder = Callable[["Workshop"], Iterable[Entry]]


def _summary(values: dict[str, float] | Scores) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in values.items() if value is not None)


@dataclass(frozen=True)
class Workshop:
    folder: Path
    copies: Path  # of the sources, each at OWNER/NAME
    threads: int

    @property
    def audio(self) -> Path:
        """For recordings that a builder makes itself."""
        return self.folder / "audio"

    def entry(self, samples: np.ndarray, speaker: str, name: object) -> Entry:
        """Samples at the corpus's rate that a builder has made."""
        path = self.audio / speaker / f"{name}.flac"
        Audio(samples, RATE).save(path, overwrite=True)
        return Entry(path, speaker)

    def corpus(self, build: Builder, name: str | None = None) -> Path:
        name = name or f"{build.__module__.rpartition('.')[2]}-{build.__name__}"
        folder = self.folder / "corpora" / name.replace("_", "-")
        if not folder.exists():
            index = write_corpus(list(build(self)), folder, self.threads)
            speakers = len({clip.speaker for clip in index.clips})
            say(f"{folder}: {len(index.clips)} clips, {index.hours:.2f} hours, {speakers} speakers")
        return folder

    def train(
        self,
        stage: str,
        recipe_name: str,
        steps: int | None,
        init: str | None,
        data: Sequence[Path],
        changes: Mapping[str, object] = {},
        **corpora: Any,
    ) -> str:
        """Fit the schedule to `steps`, and return the run's folder.

        `changes` are to the recipe, and `corpora` are `train`'s.
        """
        run, recipe = self.folder / stage / "run", load_recipe(recipe_name)
        schedule = recipe.schedule.model_copy(update={"steps": steps or recipe.schedule.steps})
        seed = zlib.crc32(stage.encode())  # so that no stage repeats another's batches

        def on_report(report: loop.Report) -> None:
            if report.held_out:
                say(f"{stage}, step {report.step}: {_summary(report.losses)}")

        loop.train(
            recipe.model_copy(update={"schedule": schedule, "seed": seed, **changes}),
            data,
            run,
            init=init,
            hardware=Hardware(threads=self.threads),
            on_report=on_report,
            on_note=say,
            **corpora,
        )
        return str(run)

    def export(self, stage: str, blend: str | None = None) -> Path:
        """With `blend`, the mean of the stage's weights and that model's."""
        if not (model := self.folder / stage / ("blend/model" if blend else "model")).exists():
            export_run(self.folder / stage / "run", model, blend)
        return model

    def scores(self, stage: str, measure: Callable[[], dict[str, Scores]]) -> dict[str, Scores]:
        """Each validation set's, kept in the stage's scores.json."""
        if not (path := self.folder / stage / "scores.json").exists():
            with staged(path) as draft:
                draft.write_text(json.dumps(measure(), indent=2) + "\n")
        scores = json.loads(path.read_text())
        for name, row in scores.items():
            print(f"{stage}, {name}: {_summary(row)}", flush=True)
        return scores
