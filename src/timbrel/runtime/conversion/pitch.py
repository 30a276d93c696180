"""Moving a pitch contour into another voice's range. Pitches here are in octaves above 1 Hz."""

from typing import NamedTuple

import numpy as np

from timbrel.dsp.logmel import NATIVE
from timbrel.runtime.conversion.features import MIDDLE_PITCH

REMEMBERED = 4000  # voiced frames, about a minute of speech
LOWEST, HIGHEST = np.log2([45, 1000])
WIDENING = (0.8, 1.25)  # the most that pitch intervals are narrowed or widened


class PitchRange(NamedTuple):
    middle: float
    spread: float  # between the quartiles

    @classmethod
    def of(cls, octaves: np.ndarray) -> "PitchRange":
        low, middle, high = np.quantile(octaves, [0.25, 0.5, 0.75]).tolist()
        return cls(round(middle, 3), round(max(high - low, 0.02), 3))


def voiced_octaves(features: np.ndarray) -> np.ndarray:
    """The pitch of the clearly voiced frames of a source-filter converter's input."""
    log_pitch, voicing = features[features[:, -1] > 0.8, -2:].T.astype(np.float64)
    return log_pitch / voicing + np.log2(MIDDLE_PITCH * NATIVE.rate)


class Transposer:
    """Learns the input's range as it goes. With no `target`, only the semitones move the pitch."""

    def __init__(self, target: PitchRange | None, semitones: float) -> None:
        self._target, self._shift, self._octaves = target, semitones / 12, np.zeros(0)

    def __call__(self, pitch: np.ndarray, features: np.ndarray) -> np.ndarray:
        """(frames,) in cycles per sample -> the same."""
        self._octaves = np.concatenate([self._octaves, voiced_octaves(features)])[-REMEMBERED:]
        octaves = np.log2(pitch * NATIVE.rate)
        if self._target and len(self._octaves):
            own = PitchRange.of(self._octaves)
            widening = np.clip((self._target.spread / own.spread) ** 0.5, *WIDENING)
            octaves = self._target.middle + widening * (octaves - own.middle)
        return (2 ** (octaves + self._shift).clip(LOWEST, HIGHEST) / NATIVE.rate).astype("f4")
