"""Taking its own noise floor and room from a restorer's target.

Nearly all real speech has a little of both, and a restorer learns to leave what its targets hold.
"""

import numpy as np
from scipy.ndimage import gaussian_filter, minimum_filter1d, uniform_filter1d
from scipy.signal import lfilter

from timbrel.dsp.logmel import TINY

# The quietest frames count as a pause once they lie between these many nepers under the loud ones.
PAUSE_FRAMES, DEPTHS = 5, (1.5, 2.3)
# What goes is under this many times the floor, in frames these many nepers over the pause.
THRESHOLDS, HEIGHTS = (2.7, 1.6), (0.7, 1.7)
LEAST_GAIN = 0.03
DIGITAL_SILENCE = 2e-4  # a mean band; resampling leaves some ringing in the padding of a crop
LAG, DECAY = 3, 0.85  # the frames after which a room's tail starts, and what each leaves of it
# The share of the tail that goes, where the steepest falls over 43 ms are of these many nepers.
FALLS, TAIL_SHARES = (1.5, 2.3), (0.12, 0)


def _without_floor(bands: np.ndarray) -> np.ndarray:
    """A crop may hold no pause, so the floor is no more than the least that each band reaches."""
    smooth = gaussian_filter(bands, 1)
    heard = minimum_filter1d(bands.mean(axis=1), PAUSE_FRAMES + 6) > DIGITAL_SILENCE
    if not heard.any():
        return np.ones_like(bands)
    steady = uniform_filter1d(smooth, PAUSE_FRAMES, axis=0)[heard]
    levels, lasting = (each[:, 4:].mean(axis=1) for each in (smooth, steady))
    quiet, loud = lasting.min(), np.quantile(levels[heard], 0.9)
    floor = np.minimum(steady[lasting <= 1.15 * quiet].mean(axis=0), 1.3 * steady.min(axis=0))
    floor *= np.interp(np.log(loud / quiet), DEPTHS, (0, 1))
    limits = floor * np.interp(np.log(levels / quiet + TINY), HEIGHTS, THRESHOLDS)[:, None]
    return LEAST_GAIN + (1 - LEAST_GAIN) / (1 + (limits / (smooth + TINY)) ** 4)


def _without_tails(bands: np.ndarray) -> np.ndarray:
    wide = np.log(bands[:, 10:74].reshape(len(bands), 8, 8).mean(axis=2) + 0.01)
    fall = np.quantile(wide[:-4] - wide[4:], 0.97, axis=0).mean()
    tail = lfilter([*[0] * LAG, 1 - DECAY], [1, -DECAY], gaussian_filter(bands, (0, 1)), axis=0)
    return bands / (bands + np.interp(fall, FALLS, TAIL_SHARES) * tail)


def drying_gains(log_mel: np.ndarray) -> np.ndarray:
    """(frames, bands) of speech at the nominal level -> the same shape, over 0 and at most 1."""
    bands = np.exp(log_mel)
    return (_without_floor(bands) * _without_tails(bands)).astype(np.float32)
