"""Real speakers as a restorer's targets: their recordings, restored by the best model so far.

Only the speakers who then sound clean are kept.
"""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from recipes.corpora import common_voice, librispeech, librivox, speechocean
from recipes.corpora.pauses import levels_db, trimmed
from recipes.corpora.quality import mos
from recipes.workshop import Workshop
from timbrel.audio.buffer import Audio
from timbrel.degradations.filters import shape
from timbrel.runtime.restoration.restorer import Restorer
from timbrel.training.data.corpus import RATE, Clip, Corpus
from timbrel.training.data.prepare import Entry

SECONDS_EACH = 45
LEAST_RANGE_DB = 42  # between the speech and its pauses; a noisier recording is not worth trying
LEAST_MOS = 4.3


def _speakers(corpus: Corpus) -> Iterator[tuple[Clip, np.ndarray]]:
    """Each speaker's first clip, and up to SECONDS_EACH of their speech."""
    for _, own in groupby(corpus.index.clips, lambda clip: clip.speaker):
        clips = list(own)[:12]
        pieces = [corpus.samples(clip, 0, clip.length) for clip in clips]
        if np.ptp(np.quantile(levels_db(pieces[0]), [0.05, 0.95])) >= LEAST_RANGE_DB:
            yield clips[0], np.concatenate(list(map(trimmed, pieces)))[: SECONDS_EACH * RATE]


def speech(shop: Workshop, model: Path, stage: str) -> Iterator[Entry]:
    restorer = Restorer(model, shop.threads, isolate=True)
    for build in (librispeech.train, librivox.train, speechocean.train, common_voice.train):
        corpus = Corpus(shop.corpus(build))
        for clip, samples in _speakers(corpus):
            clean = restorer(Audio(samples, RATE)).samples
            # Above the recording's own band, the model would learn only its own guess.
            clean = shape(clean, RATE, partial(np.greater, clip.bandwidth_hz))
            if mos(clean) >= LEAST_MOS:
                yield shop.entry(clean, f"{stage}/{corpus.folder.name}/{clip.speaker}", 0)
