"""Making converted speech as loud as its input.

Only the total is matched. How each sound swells and fades belongs to the new voice, and to force
each frame to the input's level sounds far less natural.
"""

import numpy as np

from timbrel.dsp.arrays import windows
from timbrel.dsp.level import NOMINAL, FadingSums, LevelFollower, frame_levels
from timbrel.runtime.conversion.features import PAUSE

MOST_RISE = 1.2  # nepers by which a frame of speech may come out louder than it went in
MEMORY = 300  # frames over which a stream's loudness is matched
TRUSTED = 0.1  # a stream's gain stays near 1 until it has this share of a speech frame's energy
ASSUMED, WANING = 0.0, 0.05  # a stream's least level at first, and its fall with each spoken frame
STANDS_OUT, RECENT = 1.2, 50  # nepers by which speech exceeds the quietest of that many frames


class LiveLevel:
    """The level of a stream's speech so far.

    Only voiced frames that stand out move it. Otherwise room tone would pass for speech, at the
    start and in a long pause, and come out as a held vowel.
    """

    def __init__(self) -> None:
        self._follower, self._level, self._heard = LevelFollower(), ASSUMED, 0
        self._recent = np.full(RECENT - 1, np.inf)

    def __call__(self, given: np.ndarray, voiced: np.ndarray) -> np.ndarray:
        """From the levels of the input's frames. All are (frames,)."""
        recent = np.r_[self._recent, given]
        spoken = voiced & (given > windows(recent, RECENT).min(axis=1) + STANDS_OUT)
        levels = np.array([self._level])
        if count := spoken.sum():
            least = ASSUMED - WANING * (self._heard + np.arange(count))
            levels = np.r_[levels, (self._follower(given[spoken])[:, 0] + NOMINAL).clip(least)]
        self._recent, self._level = recent[1 - RECENT :], levels[-1]
        self._heard += count
        return levels[spoken.cumsum()]


def _ceilings(given: np.ndarray, level: float | np.ndarray) -> np.ndarray:
    """A pause gets no louder, so silence stays silent."""
    return given + np.interp(given - level, [-PAUSE - 0.5, 1 - PAUSE], [0, MOST_RISE])


def as_loud(pred: np.ndarray, given: np.ndarray, level: float) -> np.ndarray:
    """Scale a (frames, bands) envelope, predicted at the nominal level.

    `given` are the levels of the input's frames, and `level` that of its speech.
    """
    own = frame_levels(pred)
    levels, ceilings = own + level - NOMINAL, _ceilings(given, level)
    for _ in range(3):
        gain = np.log(np.exp(2 * given).sum() / np.exp(2 * levels).sum()) / 2
        levels = np.minimum(levels + gain, ceilings)
    return pred + (levels - own).astype(np.float32)[:, None]


class LiveLoudness:
    """`as_loud`, by the last few seconds alone. Its `level` is (frames,)."""

    def __init__(self) -> None:
        self._energies = FadingSums(np.zeros(2), MEMORY)

    def __call__(self, pred: np.ndarray, given: np.ndarray, level: np.ndarray) -> np.ndarray:
        own = frame_levels(pred)
        levels, ceilings = own + level - NOMINAL, _ceilings(given, level)
        energies = self._energies(np.exp(2 * np.stack([given, np.minimum(levels, ceilings)], 1)))
        wanted, made = energies.T + TRUSTED * np.exp(2 * level)
        levels = np.minimum(levels + np.log(wanted / made) / 2, ceilings)
        return pred + (levels - own).astype(np.float32)[:, None]
