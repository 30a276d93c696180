"""Finding flat tops, at any level."""

import numpy as np

NEAR = 0.8  # of the highest peak; lower samples are not counted
BINS_DB, LOWEST_DB, BINS = 0.05, -160, 4400
WIDTHS = (2, 10), (6, 38)  # bins from the top: a flat top, and one that a codec has rippled
LEAST = 12  # flat samples


class Clipping:
    """A natural crest spends less time at its very top than just under it, and a clipped one more.

    Each channel's upper and lower peaks are counted apart.
    """

    def __init__(self, channels: int) -> None:
        self._counts, self._total = np.zeros((2 * channels, BINS), int), 0

    def add(self, samples: np.ndarray) -> None:
        """(channels, samples)."""
        self._total += samples.size
        for counts, side in zip(self._counts, (*samples, *-samples), strict=True):
            top = side.max()
            if top > 0 and side.min() < top / 2:  # an offset alone has no crests
                db = 20 * np.log10(side[side > NEAR * top])
                bins = ((db - LOWEST_DB) / BINS_DB).astype(int).clip(0, BINS - 1)
                counts += np.bincount(bins, minlength=BINS)

    def share(self) -> float:
        clipped = 0
        for counts in self._counts:
            from_top = np.trim_zeros(counts, "b")[::-1]
            tops = [(from_top[:flat].sum(), from_top[flat:near].sum()) for flat, near in WIDTHS]
            clipped += max(flat * (flat >= max(LEAST, 1.3 * near)) for flat, near in tops)
        return float(clipped / max(self._total, 1))
