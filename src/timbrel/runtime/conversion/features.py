"""A converter's input.

The papers' models take and predict a whole mel. The compact ones change only the filter: the
vocoder finds the input's pitch and excitation, and these are used again at the new pitch.
"""

import numpy as np

from timbrel.dsp.level import NOMINAL, frame_levels
from timbrel.dsp.logmel import NATIVE, common_input
from timbrel.dsp.voice import without_harmonics
from timbrel.runtime.engine.stages import Frames, Stage
from timbrel.runtime.vocoding.synthesis import (
    voicing_of,
)

FLOOR = -8.5  # the quietest envelope that a converter sees, when speech is at the nominal level
MIDDLE_PITCH = 150 / NATIVE.rate
HIGH_HZ = (190, 260)  # between which a voice comes to count as high
PAUSE = 3.0  # nepers under the level of the speech at which a frame no longer counts as active


def _voicing(found: Frames) -> np.ndarray:
    """Most bands of a high voice lie between its harmonics, where there is only noise."""
    share = np.interp(found["pitch"] * NATIVE.rate, HIGH_HZ, (0, 1)).astype(np.float32)
    by_band, by_power = (voicing_of(found["controls"], each) for each in (False, True))
    return by_band + share * (by_power - by_band)


def extract_features(log_mel: np.ndarray, vocoder: Stage | None) -> Frames:
    """`envelope`, (frames, bands), and each frame's `level`.

    A vocoder's network takes the harmonics out, and adds `pitch`, `voicing` and `controls`.
    """
    if vocoder is None:
        return {"envelope": log_mel, "level": frame_levels(log_mel).astype(np.float32)}
    return parted(log_mel, vocoder({"features": common_input(log_mel, NATIVE)}))


def parted(log_mel: np.ndarray, found: Frames) -> Frames:
    """The same, given what the vocoder's network `found` in the mel."""
    return {
        "level": frame_levels(log_mel).astype(np.float32),
        "envelope": without_harmonics(log_mel, found["pitch"]),
        "pitch": found["pitch"],
        "voicing": _voicing(found),
        "controls": found["controls"],
    }


def features(analysis: Frames, level: float | np.ndarray) -> np.ndarray:
    """A converter's input: the envelope of speech at `level`, then any pitch and voicing.

    `level` is one for all the frames, or (frames,).
    """
    gain = np.asarray(NOMINAL - level, np.float32).reshape(-1, 1)
    envelope = np.logaddexp(analysis["envelope"] + gain, FLOOR)
    if "pitch" not in analysis:
        return envelope.astype(np.float32)
    voicing = analysis["voicing"] * (analysis["level"] > level - PAUSE)
    log_pitch = np.log2(analysis["pitch"] / MIDDLE_PITCH) * voicing
    return np.column_stack([envelope, log_pitch, voicing]).astype(np.float32)
