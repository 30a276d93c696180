"""Evening out speakers. The gain is steady through a turn, so nothing pumps."""

import numpy as np

from timbrel.dsp.arrays import windows

NEAR, RANGE_DB = 7, 22  # a frame is a pause if it is this far under the loudest of those near it
# The evidence for a new level, in nats, by the frames since the last speech.
SINCE, EVIDENCE = (1, 2, 7), (18, 13, 6)
SPAN_DB, MOST_DB = 40, 18
HANG = 2  # frames of a pause that keep the speech's gain


def _levels_db(powers: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The steps of level that best explain (frames,) powers, by Viterbi's method."""
    grid = 10 * np.log10(powers.max()) - np.arange(SPAN_DB)
    inverse, logs = 10 ** (-grid / 10), grid * np.log(10) / 10
    total, bests = np.zeros(SPAN_DB), np.zeros(len(powers), int)
    changed = np.zeros((len(powers), SPAN_DB), bool)
    for frame, (power, cost) in enumerate(zip(powers, costs, strict=True)):
        bests[frame] = total.argmin()
        changed[frame] = total > (fresh := total[bests[frame]] + cost)
        total = np.minimum(total, fresh) + power * inverse + logs  # Itakura-Saito
    path, state = np.zeros(len(powers), int), total.argmin()
    for frame in reversed(range(len(powers))):
        path[frame] = state
        state = bests[frame] if changed[frame, state] else state
    return grid[path]


def gains_db(powers: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """(frames,) powers, and whether each is speech -> (frames,) gains."""
    loudest = windows(np.pad(powers, NEAR), 2 * NEAR + 1).max(axis=1)
    active = speech & (powers > loudest * 10 ** (-RANGE_DB / 10))
    active &= powers > powers[speech].max(initial=0) * 10 ** (-(SPAN_DB + 5) / 10)
    if not len(frames := np.flatnonzero(active)):
        return np.zeros(len(powers))
    levels = _levels_db(powers[frames], np.interp(np.diff(frames, prepend=0), SINCE, EVIDENCE))
    own = (levels.mean() - levels).clip(-MOST_DB, MOST_DB)
    places = np.arange(len(powers))
    nearest = np.rint(np.interp(places, frames, np.arange(len(frames)))).astype(int)
    gains, distance = own[nearest], abs(places - frames[nearest])
    # Pauses are never raised, and long ones are left as they are.
    ceiling = np.interp(distance, (HANG - 1, HANG + 1), (MOST_DB, 0))
    return np.minimum(gains, ceiling) * np.interp(distance, (10, 20), (1, 0))
