"""Taking its own noise floor and room from a restorer's target.

Nearly all real speech has a little of both, and a restorer learns to leave what its targets hold.
"""

import numpy as np
from scipy.ndimage import gaussian_filter, minimum_filter1d
from scipy.signal import lfilter

from timbrel.dsp.logmel import TINY

# The quietest frames count as pauses once they lie between these many nepers under the loud ones.
DEPTHS = 1.5, 2.3
QUIET_SHARE, OVERSUBTRACTION, LEAST_GAIN = 0.08, 2.7, 0.03
DIGITAL_SILENCE = 2e-4  # a mean band; resampling leaves some ringing in the padding of a crop
LAG, DECAY = 3, 0.85  # the frames after which a room's tail starts, and what each leaves of it
# The share of the tail that goes, where the steepest falls over 43 ms are of these many nepers.
FALLS, TAIL_SHARES = (1.5, 2.3), (0.12, 0)


def _without_floor(bands: np.ndarray) -> np.ndarray:
    smooth = gaussian_filter(bands, 1)
    heard = smooth[minimum_filter1d(bands.mean(axis=1), 7) > DIGITAL_SILENCE]
    if not len(heard):
        return np.ones_like(bands)
    levels = heard[:, 4:].mean(axis=1)
    quiet, loud = np.quantile(levels, [QUIET_SHARE, 0.9])
    floor = heard[levels <= quiet].mean(axis=0)
    floor *= np.interp(np.log(loud / quiet), DEPTHS, (0, OVERSUBTRACTION))
    return LEAST_GAIN + (1 - LEAST_GAIN) * smooth**2 / (smooth**2 + floor**2 + TINY**2)


def _without_tails(bands: np.ndarray) -> np.ndarray:
    wide = np.log(bands[:, 10:74].reshape(len(bands), 8, 8).mean(axis=2) + 0.01)
    fall = np.quantile(wide[:-4] - wide[4:], 0.97, axis=0).mean()
    tail = lfilter([*[0] * LAG, 1 - DECAY], [1, -DECAY], gaussian_filter(bands, (0, 1)), axis=0)
    return bands / (bands + np.interp(fall, FALLS, TAIL_SHARES) * tail)


def drying_gains(log_mel: np.ndarray) -> np.ndarray:
    """(frames, bands) of speech at the nominal level -> the same shape, over 0 and at most 1."""
    bands = np.exp(log_mel)
    return (_without_floor(bands) * _without_tails(bands)).astype(np.float32)
