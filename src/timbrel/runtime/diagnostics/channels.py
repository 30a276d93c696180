"""How a recording's channels relate."""

import numpy as np

from timbrel.audio.source import Source, with_end
from timbrel.dsp.framing import Sections
from timbrel.runtime.diagnostics.diagnosis import Channels

FRAME_S = 0.04
DEAD = 1e-3  # of the loudest channel's peak level
TOGETHER = 0.5  # the least correlation of two channels' levels, if they carry one sound
COHERENT, SAME = 0.7, 0.9995  # correlations of their waveforms
LEAST_FRAMES = 12


def _correlation(covariance: np.ndarray) -> np.ndarray:
    sizes = np.sqrt(covariance.diagonal().clip(min=0)) + 1e-20
    return covariance / sizes / sizes[:, None]


class ChannelStatistics:
    def __init__(self, channels: int) -> None:
        self._waves, self._levels = np.zeros((2, channels, channels))
        self._sums, self._loudest = np.zeros((2, channels))
        self._count = 0

    def add(self, frames: np.ndarray) -> None:
        """(channels, frames, samples)."""
        centred = frames - frames.mean(axis=2, keepdims=True)
        centred -= centred[..., :1] * (np.ptp(frames, axis=2, keepdims=True) == 0)  # rounding
        levels = np.sqrt(np.vecdot(centred, centred), dtype=np.float64)
        waves = centred.reshape(len(frames), -1)
        self._waves += np.vecdot(waves[:, None], waves)
        self._levels += levels @ levels.T
        self._sums += levels.sum(axis=1)
        self._loudest = np.maximum(self._loudest, levels.max(axis=1, initial=0))
        self._count += frames.shape[1]

    def channels(self) -> Channels:
        """Dead ones join the first track, where they cost least."""
        waves = _correlation(self._waves)
        levels = _correlation(self._levels - np.outer(self._sums, self._sums) / max(self._count, 1))
        live = self._loudest >= DEAD * self._loudest.max()
        related = (levels > TOGETHER) | (abs(waves) > COHERENT)
        related |= self._count < LEAST_FRAMES or not self._loudest.any()
        leaders = np.arange(len(live))
        for one, other in np.argwhere(related & live & live[:, None]):
            pair = leaders[[one, other]]
            leaders[leaders == pair.max()] = pair.min()
        leaders[~live] = live.argmax()
        return Channels(
            groups=tuple(_numbers(leaders == leader) for leader in np.unique(leaders)),
            dead=_numbers(~live),
            inverted=_numbers(live & (waves[leaders, np.arange(len(live))] < -COHERENT)),
            same=bool((waves > SAME).all()),
        )


def _numbers(chosen: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(chosen).tolist())


def relate_channels(source: Source) -> Channels:
    if source.channels == 1:
        return Channels(((0,),))
    size = round(FRAME_S * source.rate)
    statistics, sections = ChannelStatistics(source.channels), Sections(source.channels, 32 * size)
    for block, last in with_end(source):
        for _, samples, _ in sections(block, last):
            whole = samples[:, : samples.shape[1] // size * size]
            statistics.add(whole.reshape(source.channels, -1, size))
    return statistics.channels()


def track_of(block: np.ndarray, group: tuple[int, ...], flipped: tuple[int, ...]) -> np.ndarray:
    """The group's rows of (channels, samples)."""
    if len(group) == len(block) and not flipped:
        return block
    return block[list(group)] * np.where(np.isin(group, flipped), -1, 1).astype("f4")[:, None]
