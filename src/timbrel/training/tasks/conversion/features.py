"""Whole clips as a converter's features. Extracting them is slow, so recent ones are kept."""

from functools import lru_cache

import numpy as np

from timbrel.dsp.level import typical_of
from timbrel.dsp.logmel import to_log_mel
from timbrel.dsp.melspec import FFT, MelSpec
from timbrel.dsp.resample import resample
from timbrel.dsp.stft import stft
from timbrel.runtime.conversion.features import extract_features, features
from timbrel.training.data.corpus import Clip, Corpus
from timbrel.training.tasks.analysis import run_vocoder

KEPT_CLIPS = 10_000  # about 1.5 GB of ten-second clips


def features_of(samples: np.ndarray, rate: int, spec: MelSpec, source_filter: bool) -> np.ndarray:
    """(samples,) -> (frames, features)."""
    samples = resample(samples, rate, spec.rate)
    log_mel = to_log_mel(stft(np.pad(samples, FFT // 2, "reflect")), spec)
    analysis = extract_features(log_mel, run_vocoder if source_filter else None)
    return features(analysis, typical_of(analysis["level"]))


@lru_cache(KEPT_CLIPS)
def _cached(
    corpus: Corpus, start: int, length: int, spec: MelSpec, source_filter: bool
) -> np.ndarray:
    clip = Clip(source="", speaker="", start=start, length=length, bandwidth_hz=0)
    samples = corpus.samples(clip, 0, length)
    return features_of(samples, corpus.index.rate, spec, source_filter).astype(np.float16)


def utterance(corpus: Corpus, clip: Clip, spec: MelSpec, source_filter: bool) -> np.ndarray:
    """(frames, features), in half precision."""
    return _cached(corpus, clip.start, clip.length, spec, source_filter)


def wrapped(frames: np.ndarray, start: int, count: int) -> np.ndarray:
    """`count` frames from `start` on, going round to the first when they run out."""
    return frames[(start + np.arange(count)) % len(frames)].astype(np.float32)
