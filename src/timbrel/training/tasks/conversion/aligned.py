"""Aligned clips: the same words, said with the same timing in several voices.

A text-to-speech model makes them when its durations are held fixed (O_O-VC).
"""

from collections import defaultdict
from functools import cache

import numpy as np
from numpy.random import Generator

from timbrel.dsp.logmel import NATIVE
from timbrel.training.data.corpus import Clip, Corpus
from timbrel.training.data.sampler import Sampler
from timbrel.training.tasks.conversion.features import utterance, wrapped

type Pair = tuple[Corpus, Clip, Clip]


@cache
def aligned_pairs(speech: Sampler) -> list[Pair]:
    """Clips of two speakers with one text and one length. The second's has other clips too."""
    groups: dict[tuple[Corpus, str, int], list[Clip]] = defaultdict(list)
    for corpus, clip in speech.clips:
        if clip.text:
            groups[corpus, clip.text, clip.length].append(clip)
    return [
        (corpus, source, target)
        for (corpus, *_), clips in groups.items()
        for source in clips
        for target in clips
        if source.speaker != target.speaker and len(speech.speakers[corpus, target.speaker]) > 1
    ]


def aligned_crops(
    speech: Sampler, rng: Generator, frames: int, reference_frames: int
) -> list[np.ndarray]:
    """A source, the same crop in the target's voice, and other speech in that voice."""
    pairs = aligned_pairs(speech)
    corpus, *clips = pairs[rng.integers(len(pairs))]
    others = [each for each in speech.speakers[corpus, clips[1].speaker] if each != clips[1]]
    clips += [others[place] for place in rng.integers(len(others), size=2)]
    source, target, *rest = (utterance(corpus, clip, NATIVE, True) for clip in clips)
    start, voice = int(rng.integers(max(1, len(source) - frames))), np.concatenate(rest)
    reference = wrapped(voice, int(rng.integers(len(voice))), reference_frames)
    return [wrapped(source, start, frames), wrapped(target, start, frames), reference]
