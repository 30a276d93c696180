"""A restorer's input."""

from functools import cache

import numpy as np

from timbrel.dsp.melspec import MelSpec
from timbrel.dsp.pitch import class_of_pitch
from timbrel.runtime.engine.stages import Frames
from timbrel.runtime.vocoding.synthesis import voicing_of

INAUDIBLE = np.log(0.004)  # a log-mel 54 dB below the speech, under which errors do not count


def room_tone(hz: np.ndarray) -> np.ndarray:
    """The log magnitude under which nothing is turned down, so pauses keep their faint tone."""
    return (INAUDIBLE - np.log((hz / 1000).clip(min=1))).astype(np.float32)


@cache
def band_room_tone(spec: MelSpec) -> np.ndarray:
    return room_tone(spec.edges_hz()[1:-1])


def restorer_features(source: np.ndarray, peaks: np.ndarray, level: np.ndarray) -> np.ndarray:
    """A restorer's (frames, features) input. A network may take only the first of them."""
    return np.concatenate([source - level, peaks], axis=1)


def with_source(features: np.ndarray, found: Frames) -> np.ndarray:
    """Those, then the pitch class and the voicing that a vocoder found in the damaged speech."""
    return np.column_stack(
        [features, class_of_pitch(found["pitch"]), voicing_of(found["controls"])]
    )
