"""A converter's input.

The papers' models take and predict a whole mel. The compact ones change only the filter: the
vocoder finds the input's pitch and excitation, and these are used again at the new pitch.
"""

import numpy as np

from timbrel.dsp.level import NOMINAL, frame_levels
from timbrel.dsp.logmel import NATIVE, common_input
from timbrel.dsp.voice import harmonicity, without_harmonics
from timbrel.runtime.engine.stages import Frames, Stage
from timbrel.runtime.vocoding.synthesis import voicing_of

FLOOR = -8.5  # the quietest envelope that a converter sees, when speech is at the nominal level
MIDDLE_PITCH = 150 / NATIVE.rate
HIGH_HZ = (190, 260)  # between which a voice comes to count as high
HARMONIC = (0.25, 0.5)  # the harmonicities between which a frame comes to count as voiced
PAUSE = 3.0  # nepers under the level of the speech at which a frame no longer counts as active


def _voicing(found: Frames, ripple: np.ndarray) -> np.ndarray:
    """Most bands of a high voice lie between its harmonics, where there is only noise.

    A vocoder can also make noise from slow pulses, so the mel must show the harmonics.
    """
    share = np.interp(found["pitch"] * NATIVE.rate, HIGH_HZ, (0, 1))
    by_band, by_power = (voicing_of(found["controls"], each) for each in (False, True))
    shown = np.interp(harmonicity(ripple, found["pitch"]), HARMONIC, (0, 1))
    return (shown * (by_band + share * (by_power - by_band))).astype(np.float32)


def extract_features(log_mel: np.ndarray, vocoder: Stage | None) -> Frames:
    """`envelope`, (frames, bands), and each frame's `level`.

    A vocoder's network takes the harmonics out, and adds `pitch`, `voicing` and `controls`.
    """
    if vocoder is None:
        return {"envelope": log_mel, "level": frame_levels(log_mel).astype(np.float32)}
    return parted(log_mel, vocoder({"features": common_input(log_mel, NATIVE)}))


def parted(log_mel: np.ndarray, found: Frames) -> Frames:
    """The same, given what the vocoder's network `found` in the mel."""
    envelope = without_harmonics(log_mel, found["pitch"])
    return {
        "level": frame_levels(log_mel).astype(np.float32),
        "envelope": envelope,
        "pitch": found["pitch"],
        "voicing": _voicing(found, log_mel - envelope),
        "controls": found["controls"],
    }


def audible_voicing(analysis: Frames, level: float | np.ndarray) -> np.ndarray:
    """(frames,): 0 in the pauses of speech at `level`."""
    return analysis["voicing"] * (analysis["level"] > level - PAUSE)


def features(analysis: Frames, level: float | np.ndarray) -> np.ndarray:
    """A converter's input: the envelope of speech at `level`, then any pitch and voicing.

    `level` is one for all the frames, or (frames,).
    """
    gain = np.asarray(NOMINAL - level, np.float32).reshape(-1, 1)
    envelope = np.logaddexp(analysis["envelope"] + gain, FLOOR)
    if "pitch" not in analysis:
        return envelope.astype(np.float32)
    voicing = audible_voicing(analysis, level)
    log_pitch = np.log2(analysis["pitch"] / MIDDLE_PITCH) * voicing
    return np.column_stack([envelope, log_pitch, voicing]).astype(np.float32)
