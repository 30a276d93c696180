"""Turning down steady noise, bin by bin. It is all that music and the treble get."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from timbrel.dsp.framing import Framer, Unframer
from timbrel.dsp.logmel import NATIVE
from timbrel.dsp.stft import OVERLAP, istft, stft, without_dc
from timbrel.runtime.diagnostics.steps import window_size
from timbrel.runtime.restoration.features import room_tone
from timbrel.runtime.widener import beyond

FRAMES, BINS = 5, 5  # over which the power is smoothed
OVER = 2.6  # times the noise's power, under which a bin is noise
LEAST_GAIN = 0.06
PERIOD_S = 0.7  # for which one profile holds
RAYLEIGH = 4 / np.pi  # noise's mean square over its squared mean


class Profile(NamedTuple):
    noise: np.ndarray  # (channels, bins): power per Hz, up to `top_hz`
    top_hz: float
    level: float  # the speech's, over the nominal one


def _summed(rows: np.ndarray, count: int, axis: int) -> np.ndarray:
    """The moving sum of `count` along an axis."""
    rows = rows.swapaxes(0, axis)
    shifted = (rows[at : len(rows) - count + 1 + at] for at in range(count))
    return reduce(np.add, shifted).swapaxes(0, axis)


class Denoiser:
    """A stream from (channels, samples) to (2, channels, samples): the whole, and its treble.

    The treble is what models at `own_rate` cannot carry. `profile` gives the noise of each period.
    """

    def __init__(
        self,
        rate: int,
        channels: int,
        own_rate: int,
        strength: float,
        profile: Callable[[int], Profile],
    ) -> None:
        self._rate, self._strength, self._profile = rate, strength, profile
        size = self._size = window_size(rate)
        self._treble = beyond(own_rate, rate, size) if rate > own_rate else None
        self._hop, self._hz = size // OVERLAP, np.linspace(0, rate / 2, size // 2 + 1)
        self._framer, self._unframer, self._frames = Framer(size), Unframer(size), 0
        self._power = np.zeros((channels, FRAMES - 1, len(self._hz)), np.float32)
        self._end = np.zeros((channels, 0), np.float32)
        self._thresholds: tuple[Profile, np.ndarray, np.ndarray] | None = None
        self.lag_s = size / rate

    def push(self, block: np.ndarray, last: bool) -> np.ndarray:
        """After the `last` block come a few samples more than went in."""
        if block.shape[1]:  # holding the first and last samples makes no step
            lead = 0 if self._end.size else self._size - self._hop
            block, self._end = np.pad(block, ((0, 0), (lead, 0)), "edge"), block[:, -1:].copy()
        if last:
            block = np.concatenate([block, self._end.repeat(self._size, axis=1)], axis=1)
        if (span := self._framer(block)) is None:
            return np.zeros((2, len(block), 0), np.float32)
        hop = self._hop
        count = span.shape[1] // hop - OVERLAP + 1
        periods = ((self._frames + np.arange(count)) * hop / self._rate / PERIOD_S).astype(int)
        edges = [*np.flatnonzero(np.diff(periods, prepend=-1)), count]
        parts = [
            self._cleaned(span[:, first * hop : (stop + OVERLAP - 1) * hop], int(periods[first]))
            for first, stop in pairwise(edges)
        ]
        self._frames += count
        return np.concatenate(parts, axis=2)

    def _limits(self, profile: Profile) -> tuple[np.ndarray, np.ndarray]:
        """For each channel and bin: the summed power that is noise, and the least gain."""
        if not self._thresholds or self._thresholds[0] is not profile:
            known_hz = np.linspace(0, profile.top_hz, profile.noise.shape[1])
            noise = np.array(
                [np.interp(self._hz, known_hz, each, right=0) for each in profile.noise]
            )
            window_power = 3 / 8 * self._size
            # Pauses are left with the room tone that the network leaves them.
            tone = RAYLEIGH * np.exp(2 * (profile.level + room_tone(self._hz)))
            tone /= 3 / 8 * window_size(NATIVE.rate) * NATIVE.rate / 2
            least = np.sqrt(tone / (noise + 1e-30)).clip(LEAST_GAIN, 1)
            summed = OVER * FRAMES * BINS * window_power * self._rate / 2 * noise
            self._thresholds = profile, summed.astype("f4")[:, None], least.astype("f4")[:, None]
        return self._thresholds[1:]

    def _cleaned(self, span: np.ndarray, period: int) -> np.ndarray:
        spectrum = without_dc(stft(span, self._size), self._strength)
        noise, least = self._limits(self._profile(period))
        power = np.concatenate([self._power, spectrum.real**2 + spectrum.imag**2], axis=1)
        self._power = power[:, 1 - FRAMES :]
        power = np.pad(_summed(power, FRAMES, 1), ((0, 0), (0, 0), (BINS // 2,) * 2), "edge")
        share = noise / np.maximum(_summed(power, BINS, 2), noise + np.float32(1e-30))
        spectrum *= 1 - self._strength * np.minimum(share**2, 1 - least)
        samples = np.zeros((2, *span.shape), np.float32)
        samples[0] = istft(spectrum)
        if self._treble is not None:
            samples[1] = istft(spectrum * self._treble)
        return self._unframer(samples)
