"""Random crops from corpora."""

import zlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from timbrel.training.corpus import RATE, Clip, Corpus

HELD_OUT_ONE_IN = 50
_MARGIN = 512  # samples at each end that the circular resampling spoils


class Crop(NamedTuple):
    samples: np.ndarray  # (length,)
    pitch: np.ndarray  # at the positions asked for, in cycles per sample; 0 where unvoiced
    bandwidth: float  # as a share of half the sample rate


class Crops:
    """Draws each speaker in proportion to the square root of their hours, so that none rules."""

    def __init__(self, clips: Sequence[tuple[Corpus, Clip]]) -> None:
        self.clips = clips
        totals: Counter[tuple[Corpus, str]] = Counter()
        for corpus, clip in clips:
            totals[corpus, clip.speaker] += clip.length
        shares = [clip.length / totals[corpus, clip.speaker] ** 0.5 for corpus, clip in clips]
        self._thresholds = np.cumsum(shares) / np.sum(shares)

    def draw(
        self, rng: Generator, length: int, speed: float = 1, pitch_at: np.ndarray | None = None
    ) -> Crop:
        """`length` samples, played at about `speed` times their own."""
        corpus, clip = self.clips[self._thresholds[:-1].searchsorted(rng.random())]
        made = fft.next_fast_len(length + 2 * _MARGIN, real=True)
        taken = made if speed == 1 else fft.next_fast_len(round(made * speed), real=True)
        speed = taken / made
        overhang, spare = taken // 8, clip.length - taken
        start = int(rng.integers(min(spare, 0) - overhang, max(spare, 0) + overhang + 1))
        samples = corpus.samples(clip, start, start + taken)
        if taken != made:
            samples = fft.irfft(fft.rfft(samples), made) / np.float32(speed)
        pitch = np.zeros(0)
        if pitch_at is not None:
            pitch = corpus.pitch(clip, start + (pitch_at + _MARGIN) * speed) * speed / RATE
        bandwidth = min(1, clip.bandwidth_hz * speed * 2 / RATE)
        return Crop(samples[_MARGIN:][:length], pitch.astype(np.float32), bandwidth)


def split(corpora: Sequence[Corpus]) -> tuple[Crops, Crops]:
    """Crops to train on and crops held out. A lone clip has to serve as both."""
    clips = [(corpus, clip) for corpus in corpora for clip in corpus.index.clips]
    clips.sort(key=lambda pair: zlib.crc32(f"{pair[1].source}{pair[1].start}".encode()))
    held = max(1, len(clips) // HELD_OUT_ONE_IN)
    return Crops(clips[held:] or clips), Crops(clips[:held])
