"""Random crops from corpora."""

import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from timbrel.dsp.melspec import FFT, HOP
from timbrel.errors import TimbrelError
from timbrel.training.corpus import RATE, Clip, Corpus

HELD_OUT_ONE_IN = 50
SILENT = -8.0  # an envelope near the floor of the Slaney conventions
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
        self.seconds_by_speaker = {speaker: total / RATE for speaker, total in totals.items()}
        shares = [clip.length / totals[corpus, clip.speaker] ** 0.5 for corpus, clip in clips]
        self._thresholds = np.cumsum(shares) / np.sum(shares)
        self._speakers: dict[tuple[Corpus, str], list[Clip]] = {key: [] for key in totals}
        for corpus, clip in sorted(clips, key=lambda pair: pair[1].start):
            self._speakers[corpus, clip.speaker].append(clip)
        self.convention = clips[0][0].index.convention  # of predicted mels, if clips have them
        if any(corpus.index.convention != self.convention for corpus, _ in clips):
            raise TimbrelError("corpora with predicted mels must all have them, in one convention")

    def _pick(self, rng: Generator) -> tuple[Corpus, Clip]:
        return self.clips[self._thresholds[:-1].searchsorted(rng.random())]

    def draw_session(self, rng: Generator, seconds: float) -> list[tuple[Corpus, Clip]]:
        """A clip, then that speaker's next ones until they last `seconds` or there are no more."""
        corpus, first = self._pick(rng)
        own = self._speakers[corpus, first.speaker]
        place = bisect_left(own, first.start, key=lambda clip: clip.start)
        clips = [first]
        while len(clips) < len(own) and sum(clip.length for clip in clips) < seconds * RATE:
            clips.append(own[(place + len(clips)) % len(own)])
        return [(corpus, clip) for clip in clips]

    def draw_pair(self, rng: Generator, frames: int) -> tuple[Crop, np.ndarray]:
        """The span of `frames` frames, and their predicted (frames, bands) envelope."""
        assert self.convention
        corpus, clip = self._pick(rng)
        whole, spec = corpus.envelope(clip), self.convention
        first = int(rng.integers(max(0, len(whole) - frames) + 1))
        envelope = whole[first : first + frames].astype(np.float32)
        envelope = np.pad(envelope, ((0, frames - len(envelope)), (0, 0)), constant_values=SILENT)
        start = first * HOP - spec.pad
        samples = corpus.samples(clip, start, start + (frames - 1) * HOP + FFT)
        pitch = corpus.pitch(clip, start + FFT // 2 + HOP * np.arange(frames)) / spec.rate
        return Crop(samples, pitch, clip.bandwidth_hz * 2 / spec.rate), envelope

    def draw(
        self, rng: Generator, length: int, speed: float = 1, pitch_at: np.ndarray | None = None
    ) -> Crop:
        """`length` samples, played at about `speed` times their own."""
        corpus, clip = self._pick(rng)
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


def clips_of(corpora: Sequence[Corpus]) -> list[tuple[Corpus, Clip]]:
    return [(corpus, clip) for corpus in corpora for clip in corpus.index.clips]


def split(clips: Sequence[tuple[Corpus, Clip]]) -> tuple[Crops, Crops]:
    """Crops to train on and crops held out. A lone clip has to serve as both."""
    clips = sorted(clips, key=lambda pair: zlib.crc32(f"{pair[1].source}{pair[1].start}".encode()))
    held = max(1, len(clips) // HELD_OUT_ONE_IN)
    return Crops(clips[held:] or clips), Crops(clips[:held])
