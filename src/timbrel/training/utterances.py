"""Whole clips as a converter hears them. Hearing a clip takes a while, so recent ones are kept."""

from functools import lru_cache

import numpy as np
import soxr

from timbrel.dsp.envelope import envelope_of_spectrum
from timbrel.dsp.level import typical_of
from timbrel.dsp.melspec import FFT, MelSpec
from timbrel.dsp.stft import stft
from timbrel.runtime.hearing import features, hear, shipped_vocoder
from timbrel.training.corpus import Clip, Corpus

KEPT_CLIPS = 10_000  # about 1.5 GB of ten-second clips


def heard_whole(samples: np.ndarray, rate: int, spec: MelSpec, source_filter: bool) -> np.ndarray:
    """(samples,) -> (frames, features)."""
    samples = soxr.resample(samples, rate, spec.rate)
    envelope = envelope_of_spectrum(stft(np.pad(samples, FFT // 2, "reflect")), spec)
    heard = hear(envelope, shipped_vocoder() if source_filter else None)
    return features(heard, typical_of(heard["level"]))


@lru_cache(KEPT_CLIPS)
def _heard(corpus: Corpus, start: int, length: int, spec: MelSpec, apart: bool) -> np.ndarray:
    clip = Clip(source="", speaker="", start=start, length=length, bandwidth_hz=0)
    samples = corpus.samples(clip, 0, length)
    return heard_whole(samples, corpus.index.rate, spec, apart).astype(np.float16)


def utterance(corpus: Corpus, clip: Clip, spec: MelSpec, source_filter: bool) -> np.ndarray:
    """(frames, features), in half precision."""
    return _heard(corpus, clip.start, clip.length, spec, source_filter)
