"""Naming what is in damaged scenes. The speakers' names say which clips are not speech."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from torch.nn import functional

from timbrel.degradations.filters import log_uniform
from timbrel.dsp.level import NOMINAL, LevelFollower, frame_levels, typical_of
from timbrel.dsp.logmel import to_log_mel
from timbrel.dsp.melspec import interpolation
from timbrel.dsp.stft import stft
from timbrel.dsp.timeline import DELAYS, classifier_features
from timbrel.errors import TimbrelError
from timbrel.models.network import Network
from timbrel.training.data.sampler import Data, Sampler
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.base import Batch, Outcome, Task, stacked
from timbrel.training.tasks.classification.scenes import RECORDED, SHARES, Composer, by_label
from timbrel.training.tasks.restoration import damage

AT_START = 0.4  # the share of examples that open a recording, whose level is not yet known
# Heavy damage hides a sound under a voice, and its label would then teach that damage is music.
SEVERITY = {
    "none": {"mild": 0.3, "harsh": 0.4},
    "bed": {"mild": 0.6, "harsh": 0},
    "overlap": {"mild": 0.7, "harsh": 0},
}


def _varied(log_mel: np.ndarray, rng: Generator) -> np.ndarray:
    """Warped in frequency, equalised and a little late, so that no scene comes twice alike."""
    frames, bands = log_mel.shape
    places = (np.arange(bands) * rng.uniform(0.93, 1.07)).clip(max=bands - 1)
    gains = np.interp(np.arange(bands), np.linspace(0, bands, 7), rng.normal(0, 0.35, 7))
    late = log_mel[(np.arange(frames) - rng.integers(4)).clip(min=0)]
    return late @ interpolation(np.arange(bands), places) + gains.astype(np.float32)


class ClassifierTask(Task):
    losses = tuple(DELAYS)

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self._sources: dict[Sampler, dict[str, Sampler]] = {}
        self._pooled = lru_cache(2 * recipe.data.pool)(
            self._scene
        )  # a scene costs more than a step on it

    def sources(self, data: Data) -> dict[str, Sampler]:
        if data.speech not in self._sources:
            self._sources[data.speech] = by_label(data.speech.clips)
        return self._sources[data.speech]

    def check(self, train: Data, on_note: Callable[[str], None]) -> None:
        if missing := {"speech", *RECORDED} - self.sources(train).keys():
            raise TimbrelError(
                f"a classifier needs a folder of {min(missing)}, so named, in --data"
            )

    def _scene(self, data: Data, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """A damaged scene's (frames, bands) log-mel, and its (steps, labels)."""
        rng, settings = np.random.default_rng([self.recipe.seed, seed]), self.recipe.data
        # A few held-out clips need not have every label.
        sources = dict.fromkeys(("speech", *RECORDED), data.speech) | self.sources(data)
        kind = str(rng.choice(list(SHARES), p=list(SHARES.values())))
        samples, labels = Composer(sources, settings.frames, rng).scene(kind)
        talkers = data._replace(speech=sources["speech"])
        settings = settings.model_copy(update=SEVERITY.get(kind))
        damaged = damage.damaged(samples, self.rate, talkers, settings, rng)
        return to_log_mel(stft(damaged)).astype(np.float16), labels

    def example(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        log_mel, labels = self._pooled(data, int(rng.integers(self.recipe.data.pool or 2**62)))
        log_mel = _varied(log_mel.astype(np.float32), rng)
        levels = frame_levels(log_mel)
        earlier = max(typical_of(levels), NOMINAL - 0.5) + rng.triangular(-0.7, 0, 1.2)
        follower = LevelFollower(
            earlier, 0 if rng.random() < AT_START else log_uniform(rng, 30, 1e3)
        )
        return {"features": classifier_features(log_mel, follower(levels)), "labels": labels}

    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        return stacked([self.example(data, rng) for _ in range(self.recipe.data.batch)])

    def run(self, network: Network, batch: Batch) -> Outcome:
        logits, labels = network(batch["features"]), batch["labels"]
        entropy = functional.binary_cross_entropy_with_logits
        return Outcome(
            {name: entropy(logits[name][:, by:], labels[:, :-by]) for name, by in DELAYS.items()}
        )
