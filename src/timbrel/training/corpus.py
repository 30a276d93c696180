"""A prepared corpus: an index, and memory-mapped audio and pitch."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel

from timbrel.documents import read_versioned

FORMAT = 1
INDEX, AUDIO, PITCH = "corpus.json", "audio.i16", "pitch.f16"
RATE = 24000
PITCH_HOP = 128


class Clip(BaseModel):
    source: str
    speaker: str
    start: int  # start and length count samples, and are multiples of PITCH_HOP
    length: int
    bandwidth_hz: float


class Index(BaseModel):
    format: int = FORMAT
    clips: list[Clip]

    @property
    def hours(self) -> float:
        return sum(clip.length for clip in self.clips) / RATE / 3600


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.index = read_versioned(folder / INDEX, Index, FORMAT, "corpus")
        self._audio = np.memmap(folder / AUDIO, "<i2", "r")
        self._pitch = np.memmap(folder / PITCH, "<f2", "r")

    def samples(self, clip: Clip, start: int, stop: int) -> np.ndarray:
        """Samples [start, stop) of the clip, with zeros wherever that reaches outside it."""
        first, last = np.clip([start, stop], 0, clip.length)
        samples = np.zeros(stop - start, np.float32)
        if first < last:
            stored = self._audio[clip.start + first : clip.start + last]
            samples[first - start : last - start] = stored / np.float32(32768)
        return samples

    def pitch(self, clip: Clip, positions: np.ndarray) -> np.ndarray:
        """The pitch in Hz at sample positions within the clip; 0 where it is unvoiced."""
        track = self._pitch[clip.start // PITCH_HOP :][: clip.length // PITCH_HOP].astype("f4")
        steps = np.arange(len(track)) * PITCH_HOP
        voiced = np.interp(positions, steps, track > 0, left=0, right=0)
        return np.where(voiced > 0.5, np.interp(positions, steps, track) / voiced.clip(0.5), 0)
