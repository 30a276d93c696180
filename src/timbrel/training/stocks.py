"""Each speaker's stock of sounds, from which anyone's words can be pieced together in that voice.

A teacher, wav2vec 2.0, says which sounds are alike. It needs the `asr` extra.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import soxr
import torch
from torch import Tensor, nn
from torch.nn import functional

from timbrel.dsp.envelope import NATIVE
from timbrel.dsp.melspec import HOP
from timbrel.text.hub import loading
from timbrel.training.corpus import Corpus
from timbrel.training.utterances import utterance

FOLD = 2  # frames to a sound
MOST_SECONDS = 80  # of each speaker
KEPT_SPEAKERS = 500  # at most 4 GB
NEIGHBOURS = 4
LAYERS = 3  # matching by a deeper one garbles more words
TEACHER_RATE, TEACHER_HOP, TEACHER_SPAN = 16000, 320, 400


class Stock(NamedTuple):
    frames: np.ndarray  # (FOLD * steps, features), as a source-filter converter hears them
    sounds: Tensor  # (steps, width): unit vectors, less the speaker's mean


@cache
def _teacher(name: str) -> nn.Module:
    import transformers

    with loading(name, "wav2vec 2.0"):
        return transformers.Wav2Vec2Model.from_pretrained(name, num_hidden_layers=LAYERS).eval()


@torch.no_grad()
def _sounds(samples: np.ndarray, rate: int, steps: int, teacher: str) -> Tensor:
    """(steps, width): what the teacher hears at the middle of each step."""
    narrow = np.pad(soxr.resample(samples, rate, TEACHER_RATE), (0, TEACHER_SPAN))
    heard = _teacher(teacher)(torch.from_numpy(narrow / (narrow.std() + 1e-6))[None])[0][0]
    middles = (FOLD * torch.arange(steps) + (FOLD - 1) / 2) * HOP * TEACHER_RATE / NATIVE.rate
    places = ((middles - TEACHER_SPAN / 2) / TEACHER_HOP).clamp(0, len(heard) - 1)
    return heard[places.floor().long()].lerp(heard[places.ceil().long()], places.frac()[:, None])


@lru_cache(KEPT_SPEAKERS)
def stock_of(corpus: Corpus, speaker: str, teacher: str) -> Stock:
    frames, sounds, left = [], [], MOST_SECONDS * corpus.index.rate
    for clip in corpus.index.clips:
        if clip.speaker == speaker and left > 0:
            heard = utterance(corpus, clip, NATIVE, True)
            steps, left = len(heard) // FOLD, left - clip.length
            frames.append(heard[: FOLD * steps])
            samples = corpus.samples(clip, 0, clip.length)
            sounds.append(_sounds(samples, corpus.index.rate, steps, teacher))
    joined = torch.cat(sounds)
    return Stock(np.concatenate(frames), functional.normalize(joined - joined.mean(0)).half())


def imitation(sounds: Tensor, stock: Stock) -> np.ndarray:
    """(steps, width) -> (FOLD * steps, bands): those sounds, as the stock's speaker says them.

    Each brings the frames to either side too, and they fade into one another.
    """
    likeness = sounds.float() @ stock.sounds.float().T
    nearest = likeness.topk(min(NEIGHBOURS, len(stock.sounds))).indices.numpy()
    places = (FOLD * nearest[..., None] + np.arange(-1, 3)).clip(0, len(stock.frames) - 1)
    pieces = stock.frames[places, : NATIVE.bands].astype(np.float32).mean(axis=1)
    before, first, second, after = pieces.swapaxes(0, 1)
    first[1:] += 0.25 * (after[:-1] - first[1:])
    second[:-1] += 0.25 * (before[1:] - second[:-1])
    return np.stack([first, second], axis=1).reshape(-1, NATIVE.bands)
