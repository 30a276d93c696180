"""Finding flat tops, at any level, also where a codec or a resampler has rippled them.

Clipping piles samples up at one level. So does a held note, but its crests are round, or all alike.
"""

import numpy as np

BIN_DB, BINS = 0.05, 240  # of the histogram, which runs down from the highest peak
WIDTHS = np.array([[2], [6], [12], [22], [36]])  # bins that a pile may cover
PILED = 1.5  # how many times as many samples it holds as the bins under it
FLATTER = 1.2  # how many times as long its crests stay there as a sine's would
LEAST_SAMPLES, LEAST_CRESTS = 12, 4


def _pile(side: np.ndarray) -> tuple[float, float]:
    """The levels between which samples pile up most clearly, or two zeros."""
    top = float(side.max())
    if top <= 0 or side.min() > top / 2:  # an offset alone has no crests
        return 0, 0
    high = side[side > top * 10 ** (-BINS * BIN_DB / 20)]
    counts = np.bincount((np.log10(high / top) * (-20 / BIN_DB)).astype(int), minlength=BINS)
    over, first = np.r_[0, counts.cumsum()], np.arange(BINS - 2 * WIDTHS.max())
    inside = over[first + WIDTHS] - over[first]
    under = over[first + 2 * WIDTHS] - over[first + WIDTHS]
    clarity = (inside - PILED * under) * (inside >= np.maximum(LEAST_SAMPLES, 2 * over[first]))
    if clarity.max() <= 0:
        return 0, 0
    width, start = np.unravel_index(clarity.argmax(), clarity.shape)
    upper = top * 10 ** (-start * BIN_DB / 20)
    return upper * 10 ** (-WIDTHS[width, 0] * BIN_DB / 20), upper


def _flat(side: np.ndarray) -> np.ndarray:
    lower, upper = _pile(side)
    if not upper:
        return np.zeros(len(side), bool)
    flat, places = side > lower, np.flatnonzero(side > lower / 2)
    crests = np.cumsum(np.diff(places, prepend=-2) > 1)
    tops, lengths = np.bincount(crests, flat[places]), np.bincount(crests)
    round_share = np.arccos(lower / upper) / np.arccos(lower / upper / 2)
    wide = tops > 1  # one sample says nothing of a crest's shape
    is_flat = tops[wide].sum() > FLATTER * round_share * lengths[wide].sum()
    shortest, longest = np.quantile(tops[tops > 0], [0.1, 0.9])
    return flat & (is_flat and wide.sum() >= LEAST_CRESTS and longest > shortest + 1)


def flat_tops(samples: np.ndarray) -> np.ndarray:
    """(samples,) -> which were clipped. The upper and the lower peaks are judged apart."""
    return _flat(samples) | _flat(-samples)
