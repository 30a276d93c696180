"""What the classifier is given and what it says, for training and the runtime alike."""

import numpy as np

from timbrel.dsp.logmel import NATIVE
from timbrel.dsp.melspec import HOP

# Any of these may hold at once. `other` is laughter, cries, applause and deliberate tones.
LABELS = ("speech", "music", "singing", "other", "overlap", "whisper")
FRAMES = 8  # to a step
STEP_S = FRAMES * HOP / NATIVE.rate
# The steps by which each of its two answers trails the audio. A live stream takes the first.
DELAYS = {"prompt": 3, "hindsight": 16}


def classifier_features(log_mel: np.ndarray, level: np.ndarray) -> np.ndarray:
    """(steps * FRAMES, bands) and the (steps * FRAMES, 1) level so far -> (steps, features)."""
    return (log_mel - level).reshape(-1, FRAMES * NATIVE.bands)
