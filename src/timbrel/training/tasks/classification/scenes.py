"""Speech and other wanted sound, mixed at random, with what is there at each step."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import maximum_filter1d

from timbrel.degradations import filters
from timbrel.degradations.filters import log_uniform
from timbrel.dsp.channel import LEVEL, active_rms
from timbrel.dsp.melspec import FFT, HOP
from timbrel.dsp.timeline import FRAMES, LABELS
from timbrel.training.data.corpus import RATE
from timbrel.training.data.sampler import Clips, Sampler
from timbrel.training.tasks.restoration.talk import whispered

STEP = FRAMES * HOP
RECORDED = ("music", "singing", "other")  # the labels that need clips of their own
SPED_UP = 0.25  # the share of those clips that may be played far higher and faster
# The share of scenes with each, beside or in the place of speech.
SHARES = {
    "none": 0.44,
    "music": 0.1,
    "bed": 0.12,
    "singing": 0.075,
    "other": 0.09,
    "tone": 0.025,
    "overlap": 0.115,
    "whisper": 0.035,
}


class Scene(NamedTuple):
    samples: np.ndarray  # (steps * STEP + FFT - HOP,)
    labels: np.ndarray  # (steps, labels), 0 or 1


def label_of(speaker: str) -> str:
    """That of any folder in the speaker's name, such as `music/bach`, or else `speech`."""
    return next((part for part in speaker.lower().split("/") if part in RECORDED), "speech")


def by_label(clips: Clips) -> dict[str, Sampler]:
    groups: dict[str, Clips] = {}
    for corpus, clip in clips:
        groups.setdefault(label_of(clip.speaker), []).append((corpus, clip))
    return {label: Sampler(own) for label, own in groups.items()}


def _widened(active: np.ndarray, steps: int) -> np.ndarray:
    return maximum_filter1d(active, 2 * steps + 1)


def _db(rng: Generator, low: float, high: float) -> np.float32:
    return np.float32(10 ** (rng.uniform(low, high) / 20))


class Composer:
    """Makes one scene of `steps` from the clips of each label."""

    def __init__(self, sources: dict[str, Sampler], steps: int, rng: Generator) -> None:
        self._sources, self._steps, self._rng = sources, steps, rng
        self._length = steps * STEP + FFT - HOP
        self._labels = {label: np.zeros(steps, bool) for label in LABELS}

    def _active(self, samples: np.ndarray, range_db: float) -> np.ndarray:
        sizes = samples[: self._steps * STEP].reshape(-1, STEP).std(axis=1)
        return sizes > max(sizes.max() * 10 ** (-range_db / 20), 1e-5)

    def _gate(self, steps: np.ndarray) -> np.ndarray:
        """(steps,) -> (samples,), with a short fade at each change."""
        edges = np.convolve(np.repeat(steps, FRAMES).astype("f4"), np.ones(3, "f4") / 3, "same")
        return np.pad(np.repeat(edges, HOP), (0, FFT - HOP), "edge")

    def _region(self, whole: float, longest: int) -> np.ndarray:
        """All the steps, with the probability `whole`, or else a stretch of them."""
        steps, length = np.arange(self._steps), self._rng.integers(6, longest)
        start = self._rng.integers(4 - length, self._steps - 8)
        return (steps >= start) & (steps < start + length) | (self._rng.random() < whole)

    def _talk(self) -> tuple[np.ndarray, np.ndarray]:
        """One talker, or two in turn, and the steps in which they speak."""
        rng, turns, voiced = self._rng, [], []
        first = int(rng.choice([self._steps, rng.integers(8, self._steps - 7)]))
        for steps in filter(None, (first, self._steps - first)):
            centres = np.arange(0, steps * STEP, 2 * HOP)
            crop = self._sources["speech"].draw(
                rng, steps * STEP, log_uniform(rng, 0.8, 1.3), centres
            )
            turns.append(crop.samples * np.float32(LEVEL / max(active_rms(crop.samples), 0.02)))
            turns[-1] *= _db(rng, -5, 2)
            voiced.append((crop.pitch > 0).reshape(steps, -1).any(axis=1))
        samples = np.pad(np.concatenate(turns), (0, FFT - HOP))
        return samples, self._active(samples, 28) & _widened(np.concatenate(voiced), 3)

    def _recorded(self, label: str, region: np.ndarray, gain: np.float32) -> np.ndarray:
        rng = self._rng
        fastest = 3.2 if rng.random() < SPED_UP else 1.35
        sound = self._sources[label].draw_looped(rng, self._length, log_uniform(rng, 0.75, fastest))
        sound = filters.eq(sound, RATE, rng, 4) * self._gate(region)
        self._labels[label] |= _widened(self._active(sound, 28), 3) & region
        return sound * (gain * LEVEL / max(active_rms(sound), 1e-3))

    def _tone(self, region: np.ndarray) -> np.ndarray:
        """A bleep, a line-up tone, pips or a telephone's two tones."""
        rng, time = self._rng, np.arange(self._length) / RATE
        hz = np.r_[rng.choice([1000, 440, log_uniform(rng, 90, 10000)]), rng.uniform(350, 1600)]
        tone = np.sin(2 * np.pi * hz[: rng.choice([1, 1, 1, 2]), None] * time).sum(axis=0)
        if rng.random() < 0.25:
            region = region & (np.arange(self._steps) % rng.integers(5, 13) < rng.integers(2, 5))
        self._labels["other"] |= region
        return (tone * self._gate(region) * LEVEL * _db(rng, -6, 9)).astype("f4")

    def scene(self, kind: str) -> Scene:
        rng, labels = self._rng, self._labels
        speech, speaking = self._talk()
        region = self._region(
            0.7 if kind == "bed" else 0.3, 45 if kind in ("other", "tone") else 80
        )
        sound, alone = np.zeros_like(speech), kind in ("music", "singing", "tone", "whisper")
        if kind == "none":  # some have a long pause, or no speech at all
            alone = rng.random() < 0.3
        elif kind == "bed":
            sound = self._recorded("music", region, _db(rng, -24, -2))
        elif kind == "tone":
            sound = self._tone(region)
        elif kind == "whisper":
            sound = whispered(speech, RATE, rng) * self._gate(region) * _db(rng, -18, 0)
            labels["whisper"] = _widened(speaking, 2) & region
        elif kind == "overlap":
            second, answering = self._talk()
            sound = second * self._gate(region) * _db(rng, -9, 0)
            labels["overlap"] = _widened(_widened(speaking, 1) & answering & region, 1)
            speaking |= answering & region
        else:
            sound = self._recorded(kind, region, _db(rng, -12, 6))
            alone = alone or rng.random() < 0.65
            if kind == "singing" and rng.random() < 0.3:
                sound += self._recorded("music", region, _db(rng, -14, 0))
        if alone:
            speech, speaking = speech * self._gate(~region), speaking & ~region
        labels["speech"] = _widened(speaking, 1) | labels["whisper"]
        return Scene(speech + sound, np.stack(list(labels.values()), axis=1))
