"""The best way through a text, one symbol at a time."""

import numpy as np

from timbrel.text.symbols import BETWEEN

IMPOSSIBLE = -1e9


def best_path(scores: np.ndarray, symbols: np.ndarray, whole: bool = True) -> np.ndarray | None:
    """(steps,): the place in `symbols` at each step, from (steps, symbols) log scores.

    The path never goes back, and passes over only what stands between words. It ends with the text
    if that is `whole`, else after any word. None means that there are too few steps.
    """
    optional, count = BETWEEN[symbols], len(symbols)
    leaps = np.where(np.r_[False, False, optional[1:-1]], 0, IMPOSSIBLE)
    totals = np.full((len(scores) + 1, count + 2), IMPOSSIBLE)  # two columns lie before the text
    totals[0, 2] = 0
    for before, now, row in zip(totals, totals[1:], scores, strict=False):
        now[2:] = np.maximum(np.maximum(before[2:], before[1:-1]), before[:-2] + leaps) + row
    ends = np.arange(count) >= count - 2 if whole else optional | np.roll(optional, -1)
    place = int(np.where(ends, totals[-1, 2:], IMPOSSIBLE).argmax())
    if not ends[place] or totals[-1, place + 2] < IMPOSSIBLE / 2:
        return None
    path = np.zeros(len(scores), np.int64)
    for step in range(len(scores) - 1, -1, -1):
        path[step] = place
        leap, move, stay = totals[step, place : place + 3].tolist()
        place -= 2 if leap + leaps[place] > max(move, stay) else move > stay
    return path
