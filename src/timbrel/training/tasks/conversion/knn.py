"""Nearest-neighbour matching as in kNN-VC (Baas, van Niekerk and Kamper, Interspeech 2023).

Each step of some speech is replaced by the mean of its nearest steps in another speaker's matching
set. Nearness is between the features of a self-supervised model, which needs the `asr` extra.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from timbrel.dsp.logmel import NATIVE
from timbrel.dsp.melspec import HOP
from timbrel.dsp.resample import resample
from timbrel.training.data.sampler import Sampler, Speaker
from timbrel.training.tasks import ssl
from timbrel.training.tasks.conversion.features import utterance

STEP = 2  # frames
MOST_SECONDS = 80  # of each speaker
KEPT_SPEAKERS = 500  # at most 4 GB
STEPS_AT_ONCE, MARGIN = 700, 4000  # 15 s, and samples to each side; longer pieces take gigabytes
NEIGHBOURS = 4
LAYERS = 3  # matching by a deeper one garbles more words


class MatchingSet(NamedTuple):
    frames: np.ndarray  # (STEP * steps, features), a source-filter converter's
    keys: Tensor  # (steps, width): unit vectors, less the speaker's mean


def _ssl_features(samples: np.ndarray, rate: int, steps: int, ssl_model: str) -> Tensor:
    """(steps, width), at the middle of each step."""
    narrow = torch.from_numpy(np.pad(resample(samples, rate, ssl.RATE), (0, ssl.WINDOW)))
    middles = (STEP * torch.arange(steps) + (STEP - 1) / 2) * HOP / NATIVE.rate
    pieces = []
    for own in middles.tensor_split(1 + steps // STEPS_AT_ONCE):
        start, stop = (round(ssl.RATE * float(each)) for each in (own[0], own[-1]))
        start = max(0, start - MARGIN)
        heard = narrow[None, start : stop + MARGIN]
        pieces.append(ssl.ssl_features(heard, own - start / ssl.RATE, ssl_model, LAYERS)[0])
    return torch.cat(pieces)


@lru_cache(KEPT_SPEAKERS)
def matching_set(sampler: Sampler, speaker: Speaker, ssl_model: str) -> MatchingSet:
    """From that sampler's clips alone, so that held-out ones stay out of training."""
    corpus, _ = speaker
    frames, keys, left = [], [], MOST_SECONDS * corpus.index.rate
    for clip in sampler.speakers[speaker]:
        if left > 0:
            features = utterance(corpus, clip, NATIVE, True)
            steps, left = len(features) // STEP, left - clip.length
            frames.append(features[: STEP * steps])
            samples = corpus.samples(clip, 0, clip.length)
            keys.append(_ssl_features(samples, corpus.index.rate, steps, ssl_model))
    joined = torch.cat(keys)
    return MatchingSet(np.concatenate(frames), functional.normalize(joined - joined.mean(0)).half())


def matched(queries: Tensor, voice: MatchingSet) -> np.ndarray:
    """(steps, width) -> (STEP * steps, bands): the same phones, from the matching set's frames.

    Each match brings the frames to either side too, and they fade into one another.
    """
    similarity = queries.float() @ voice.keys.float().T
    nearest = similarity.topk(min(NEIGHBOURS, len(voice.keys))).indices.numpy()
    places = (STEP * nearest[..., None] + np.arange(-1, 3)).clip(0, len(voice.frames) - 1)
    pieces = voice.frames[places, : NATIVE.bands].astype(np.float32).mean(axis=1)
    before, first, second, after = pieces.swapaxes(0, 1)
    first[1:] += 0.25 * (after[:-1] - first[1:])
    second[:-1] += 0.25 * (before[1:] - second[:-1])
    return np.stack([first, second], axis=1).reshape(-1, NATIVE.bands)
