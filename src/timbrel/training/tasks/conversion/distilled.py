"""Teaching the live converter to give what a converter of whole files gives."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator

from timbrel.bundle import Bundle, open_bundle
from timbrel.dsp.logmel import NATIVE
from timbrel.models.network import Network
from timbrel.training.data.corpus import RATE
from timbrel.training.data.sampler import Clips, Data, Sampler, Speaker
from timbrel.training.losses.mel import reconstruction, transposed
from timbrel.training.tasks.base import Batch, Outcome, Task, stacked
from timbrel.training.tasks.conversion.features import utterance, wrapped
from timbrel.training.tasks.conversion.outcome import converter_outcome
from timbrel.training.tasks.conversion.perturb import as_another_speaker
from timbrel.training.tasks.frozen import frozen_network

PASSES = 2  # converting the result again takes out more of the input's voice
MOST_SECONDS = 6000
MISJUDGED = -0.7, 0, 1.5  # the least, likeliest and most error of a stream's level, in nepers


class DistilledTask(Task):
    losses = ("mel", "square", "smooth", "loudness")

    def made_for(self) -> Bundle:
        """The file converter's looks too far ahead."""
        return open_bundle("vocoder")

    def filter_clips(self, clips: Clips, on_note: Callable[[str], None]) -> Clips:
        """A little of each speaker: features are slow to find, and voices count for most."""
        share = (
            MOST_SECONDS * RATE // len({(corpus.folder, clip.speaker) for corpus, clip in clips})
        )
        taken: Counter[Speaker] = Counter()
        kept = []
        for corpus, clip in clips:
            if taken[corpus, clip.speaker] < share:
                taken[corpus, clip.speaker] += clip.length
                kept.append((corpus, clip))
        return kept

    def _speech(self, sampler: Sampler, rng: Generator, frames: int) -> np.ndarray:
        data, clips = self.recipe.data, sampler.draw_session(rng, frames / 90)
        whole = np.concatenate([utterance(*clip, NATIVE, True) for clip in clips])
        crop = wrapped(whole, int(rng.integers(max(1, len(whole) - frames))), frames)
        return as_another_speaker([crop], rng, data.speed, data.eq_db)[0]

    def _example(self, sampler: Sampler, rng: Generator) -> dict[str, np.ndarray]:
        data = self.recipe.data
        return {
            "features": self._speech(sampler, rng, data.frames),
            "reference": self._speech(sampler, rng, data.reference_frames),
            "error": np.full((1, 1), rng.triangular(*MISJUDGED)),
        }

    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        return stacked([self._example(data.speech, rng) for _ in range(self.recipe.data.batch)])

    def run(self, network: Network, batch: Batch) -> Outcome:
        reference, error = batch["reference"], batch["error"]
        source, tune = transposed(batch["features"], reference).split([NATIVE.bands, 2], 2)
        teacher, target = frozen_network(self.recipe.teacher_model, self.replica), source
        with torch.no_grad():
            for _ in range(PASSES):
                target = teacher(torch.cat([target, tune], 2), reference)["envelope"]
        outputs = network(torch.cat([source + error, tune], 2), reference)
        pred = outputs["envelope"] - error
        losses = reconstruction({"envelope": pred, "smooth": pred}, target, torch.ones_like(target))
        return converter_outcome(losses, target, pred, 0)
