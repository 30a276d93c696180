"""Real speakers as a restorer's targets: their recordings, restored by the best model so far.

Only the speakers who then sound clean are kept. The few who already do are left as recorded.
"""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from recipes.corpora import common_voice, librivox, speechocean
from recipes.corpora.pauses import levels_db, trimmed
from recipes.corpora.quality import mos
from recipes.workshop import Workshop
from timbrel.audio.buffer import Audio
from timbrel.degradations.filters import shape
from timbrel.runtime.restoration.restorer import Restorer
from timbrel.training.data.corpus import RATE, Clip, Corpus
from timbrel.training.data.prepare import Entry

SOURCES = librivox.whole, speechocean.train, common_voice.train
RESTORED_S, RECORDED_S = 120, 300  # the most of one speaker
LEAST_RANGE_DB = 40  # between the speech and its pauses; a noisier recording is not worth trying
HOPELESS_MOS, LEAST_MOS, DRY_MOS = 3.6, 4.35, 4.55


def _speakers(corpus: Corpus) -> Iterator[tuple[Clip, np.ndarray]]:
    """Each speaker's first clip, and up to RECORDED_S of their speech."""
    for _, own in groupby(corpus.index.clips, lambda clip: clip.speaker):
        clips = list(own)
        pieces = [corpus.samples(clip, 0, clip.length) for clip in clips]
        if np.ptp(np.quantile(levels_db(pieces[0]), [0.05, 0.95])) >= LEAST_RANGE_DB:
            yield clips[0], np.concatenate(list(map(trimmed, pieces)))[: RECORDED_S * RATE]


def speech(shop: Workshop, model: Path, stage: str) -> Iterator[Entry]:
    restorer = Restorer(model, shop.threads, isolate=True)
    for build in SOURCES:
        corpus = Corpus(shop.corpus(build))
        for clip, samples in _speakers(corpus):
            if HOPELESS_MOS <= (score := mos(samples)) < DRY_MOS:
                samples = restorer(Audio(samples[: RESTORED_S * RATE], RATE)).samples
                score = mos(samples)
            if score >= LEAST_MOS:
                # Above the recording's own band, the model would learn only its own guess.
                samples = shape(samples, RATE, partial(np.greater, clip.bandwidth_hz))
                yield shop.entry(samples, f"{stage}/{corpus.folder.name}/{clip.speaker}", 0)
