"""Random crops from corpora."""

import zlib
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import fft

from timbrel.errors import TimbrelError
from timbrel.training.data.corpus import RATE, Clip, Corpus

type Clips = list[tuple[Corpus, Clip]]
type Speaker = tuple[Corpus, str]

HELD_OUT_ONE_IN = 50
SILENT = -8.0  # a log-mel near the floor of the Slaney conventions
_MARGIN = 512  # samples at each end that the circular resampling spoils


class Crop(NamedTuple):
    samples: np.ndarray  # (length,)
    pitch: np.ndarray  # at the positions asked for, in cycles per sample; 0 where unvoiced
    bandwidth: float  # as a share of half the sample rate


class Sampler:
    """With `balance`, draws each speaker by the square root of their hours, so that none rules."""

    def __init__(self, clips: Clips, balance: bool = True) -> None:
        self.clips = clips
        self.speakers: dict[Speaker, list[Clip]] = {}
        for corpus, clip in sorted(clips, key=lambda pair: pair[1].start):
            self.speakers.setdefault((corpus, clip.speaker), []).append(clip)
        seconds = self.seconds_by_speaker = {
            speaker: sum(clip.length for clip in own) / RATE
            for speaker, own in self.speakers.items()
        }
        power = 0.5 if balance else 0
        shares = [clip.length / seconds[corpus, clip.speaker] ** power for corpus, clip in clips]
        self._thresholds = np.cumsum(shares) / np.sum(shares)
        self.convention = clips[0][0].index.convention  # of predicted mels, if clips have them
        if any(corpus.index.convention != self.convention for corpus, _ in clips):
            raise TimbrelError("corpora with predicted mels must all have them, in one convention")

    def pick(self, rng: Generator) -> tuple[Corpus, Clip]:
        return self.clips[self._thresholds[:-1].searchsorted(rng.random())]

    def draw_session(self, rng: Generator, seconds: float) -> list[tuple[Corpus, Clip]]:
        """A clip, then that speaker's next ones until they last `seconds` or there are no more."""
        corpus, first = self.pick(rng)
        own = self.speakers[corpus, first.speaker]
        place = bisect_left(own, first.start, key=lambda clip: clip.start)
        clips = [first]
        while len(clips) < len(own) and sum(clip.length for clip in clips) < seconds * RATE:
            clips.append(own[(place + len(clips)) % len(own)])
        return [(corpus, clip) for clip in clips]

    def draw_pair(self, rng: Generator, frames: int) -> tuple[Crop, np.ndarray]:
        """The span of `frames` frames, and their predicted (frames, bands) log-mel."""
        assert self.convention
        corpus, clip = self.pick(rng)
        whole, spec = corpus.log_mel(clip), self.convention
        first = int(rng.integers(max(0, len(whole) - frames) + 1))
        log_mel = whole[first : first + frames].astype(np.float32)
        log_mel = np.pad(log_mel, ((0, frames - len(log_mel)), (0, 0)), constant_values=SILENT)
        centres = spec.centre + spec.hop * (first + np.arange(frames))
        samples = corpus.samples(clip, centres[0] - spec.size // 2, centres[-1] + spec.size // 2)
        pitch = corpus.pitch(clip, centres) / spec.rate
        return Crop(samples, pitch, clip.bandwidth_hz * 2 / spec.rate), log_mel

    def draw_looped(self, rng: Generator, length: int, speed: float) -> np.ndarray:
        """(length,) samples of a noise, which goes back and forth if its clip is too short."""
        corpus, clip = self.pick(rng)
        size = fft.next_fast_len(length, real=True)
        taken = fft.next_fast_len(round(size * speed), real=True)
        start = int(rng.integers(max(0, clip.length - taken) + 1))
        samples = corpus.samples(clip, start, min(start + taken, clip.length))
        looped = np.pad(
            np.trim_zeros(samples, "b") if samples.any() else samples, (0, taken), "reflect"
        )
        return fft.irfft(fft.rfft(looped[:taken]), size)[:length]

    def draw(
        self, rng: Generator, length: int, speed: float = 1, pitch_at: np.ndarray | None = None
    ) -> Crop:
        """`length` samples, played at about `speed` times their own."""
        corpus, clip = self.pick(rng)
        size = fft.next_fast_len(length + 2 * _MARGIN, real=True)
        taken = size if speed == 1 else fft.next_fast_len(round(size * speed), real=True)
        speed = taken / size
        overhang, spare = taken // 8, clip.length - taken
        start = int(rng.integers(min(spare, 0) - overhang, max(spare, 0) + overhang + 1))
        samples = corpus.samples(clip, start, start + taken)
        if taken != size:
            samples = fft.irfft(fft.rfft(samples), size) / np.float32(speed)
        pitch = np.zeros(0)
        if pitch_at is not None:
            pitch = corpus.pitch(clip, start + (pitch_at + _MARGIN) * speed) * speed / RATE
        bandwidth = min(1, clip.bandwidth_hz * speed * 2 / RATE)
        return Crop(samples[_MARGIN:][:length], pitch.astype(np.float32), bandwidth)


class Data(NamedTuple):
    """All that a batch is drawn from, either for training or held out."""

    speech: Sampler
    noise: Sampler | None = None
    rooms: Sampler | None = None  # impulse responses
    clean: Sampler | None = None  # where `speech` is damaged


class Split(NamedTuple):
    train: Clips
    valid: Clips


def clips_of(corpora: Sequence[Corpus]) -> Clips:
    return [(corpus, clip) for corpus in corpora for clip in corpus.index.clips]


def split(clips: Clips) -> Split:
    """A lone clip has to serve on both sides."""
    clips = sorted(clips, key=lambda pair: zlib.crc32(f"{pair[1].source}{pair[1].start}".encode()))
    held = max(1, len(clips) // HELD_OUT_ONE_IN)
    return Split(clips[held:] or clips, clips[:held])
