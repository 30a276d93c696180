"""A prepared corpus: an index, and memory-mapped audio and pitch."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel

from timbrel.documents import read_versioned
from timbrel.dsp.melspec import MelSpec
from timbrel.errors import TimbrelError

FORMAT = 2
INDEX, AUDIO, PITCH, MELS = "corpus.json", "audio.i16", "pitch.f16", "envelopes.f16"
RATE = 24000
PITCH_HOP = 128


class Clip(BaseModel):
    source: str
    speaker: str
    start: int  # start and length count samples, and are multiples of PITCH_HOP
    length: int
    bandwidth_hz: float
    text: str | None = None
    frames: tuple[int, int] | None = None  # the rows of its predicted log-mel


class Index(BaseModel):
    format: int = FORMAT
    convention: MelSpec | None = None  # of the predicted mels, if each clip is paired with one
    clips: list[Clip]

    @property
    def rate(self) -> int:
        return self.convention.rate if self.convention else RATE

    @property
    def hours(self) -> float:
        return sum(clip.length for clip in self.clips) / self.rate / 3600

    def save(self, folder: Path) -> None:
        (folder / INDEX).write_text(self.model_dump_json(exclude_none=True), "utf-8")


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.index = read_versioned(folder / INDEX, Index, FORMAT, "corpus")
        self.folder = folder
        samples = sum(clip.length for clip in self.index.clips)
        self._audio = self._mapped(AUDIO, "<i2", samples)
        self._pitch = self._mapped(PITCH, "<f2", samples // PITCH_HOP)
        if (spec := self.index.convention) and (frames := self.index.clips[-1].frames):
            self._log_mels = self._mapped(MELS, "<f2", frames[1], spec.bands)

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Corpus, (self.folder,)  # another process maps the files; it does not copy them

    def close(self) -> None:
        """Unmap the files, which Windows will not delete until then."""
        for name in ("_audio", "_pitch", "_log_mels"):
            vars(self).pop(name, None)

    def _mapped(self, name: str, dtype: str, *shape: int) -> np.ndarray:
        try:
            return np.memmap(self.folder / name, dtype, "r", shape=shape)
        except ValueError:
            raise TimbrelError(f"{self.folder}: the corpus is damaged ({name} is short)") from None

    def log_mel(self, clip: Clip) -> np.ndarray:
        """(frames, bands): the predicted mel that the clip is paired with."""
        assert clip.frames
        return self._log_mels[slice(*clip.frames)]

    def samples(self, clip: Clip, start: int, stop: int) -> np.ndarray:
        """Samples [start, stop) of the clip, with zeros wherever that reaches outside it."""
        first, last = np.clip([start, stop], 0, clip.length)
        samples = np.zeros(stop - start, np.float32)
        if first < last:
            stored = self._audio[clip.start + first : clip.start + last]
            samples[first - start : last - start] = stored / np.float32(32768)
        return samples

    def track(self, clip: Clip) -> np.ndarray:
        """The pitch in Hz every PITCH_HOP samples, as stored."""
        return self._pitch[clip.start // PITCH_HOP :][: clip.length // PITCH_HOP]

    def pitch(self, clip: Clip, positions: np.ndarray) -> np.ndarray:
        """The pitch in Hz at sample positions within the clip; 0 where it is unvoiced."""
        track = self.track(clip).astype("f4")
        steps = np.arange(len(track)) * PITCH_HOP
        voiced = np.interp(positions, steps, track > 0, left=0, right=0)
        return np.where(voiced > 0.5, np.interp(positions, steps, track) / voiced.clip(0.5), 0)
