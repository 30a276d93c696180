"""The last gain and limiter, which set a recording's loudness and keep it from clipping."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import av
import numpy as np

from timbrel.audio.resample import resampled
from timbrel.audio.source import Source
from timbrel.audio.spool import beside
from timbrel.dsp import loudness
from timbrel.dsp.limiter import limited
from timbrel.errors import TimbrelError
from timbrel.ranges import Range, with_ranges_of

METER_ERROR = 1.03  # by which a true peak may exceed one found at four times the rate
OTHER_METERS = 1.025  # and by which another meter's filter may find more, once peaks are limited
STRAY_SHARE, LEAST_STRAY = 0.005, 2  # the frames whose peaks are limited, and set no gain
CLOSE_LU, MOST_TRIES = 0.12, 8
CODEC_ROOM = 0.96  # a first guess at what a lossy codec needs, which often saves a try
USUAL_TRUE_PEAK = -1
_WEIGHTS = {"LFE": 0, "LFE2": 0} | dict.fromkeys(("SL", "SR", "BL", "BR", "BC"), 1.41)


@dataclass(frozen=True)
class Finish:
    loudness: float | None = None  # in LUFS
    true_peak: float | None = None  # in dBTP
    level: bool = False  # whether to even out the speakers

    def __post_init__(self) -> None:
        if self.loudness is not None and not -60 <= self.loudness <= -5:
            raise TimbrelError(f"the loudness must be from -60 to -5 LUFS, not {self.loudness:g}")
        if self.true_peak is not None and not -20 <= self.true_peak <= 0:
            raise TimbrelError(f"the true peak must be from -20 to 0 dBTP, not {self.true_peak:g}")

    @property
    def ceiling(self) -> float | None:
        if self.true_peak is None:
            return None if self.loudness is None else 10 ** (USUAL_TRUE_PEAK / 20)
        return 10 ** (self.true_peak / 20)


def lufs(source: Source, layout: str | None = None) -> float | None:
    speakers = av.AudioLayout(layout).channels if layout and source.channels > 2 else None
    weights = [_WEIGHTS.get(each.name, 1) for each in speakers or ()] or [1] * source.channels
    return loudness.integrated(weights @ loudness.frame_powers(source.blocks(), source.rate))


def _frame_peaks(source: Source) -> np.ndarray:
    """(frames,) of true peaks."""
    blocks = resampled(source.blocks(), 1, loudness.OVERSAMPLING, source.channels)
    frames = loudness.framed(map(abs, blocks), loudness.OVERSAMPLING * source.rate)
    return np.concatenate([each.max(axis=(0, 2)) for each in frames])


class Mastered:
    """A `Source`, whose `kept` ranges are as they were.

    `ceiling` is the format's, if it has one. Peaks between the samples count with `true_peak`, or
    once the samples do not fit.
    """

    def __init__(
        self,
        source: Source,
        finish: Finish,
        ceiling: float | None,
        true_peak: bool = True,
        layout: str | None = None,
        kept: tuple[Range, ...] = (),
        original: Source | None = None,
    ) -> None:
        self._source, self._finish, self._layout = source, finish, layout
        self._kept, self._original = kept, original or source
        self.rate, self.channels = source.rate, source.channels
        self.gain, self.limited = 1.0, False
        self.lufs: float | None = None  # as last measured
        room = CODEC_ROOM if ceiling and ceiling < 1 else 1
        ceiling = finish.ceiling * room if finish.ceiling else ceiling
        self._limit = (ceiling or np.inf) / METER_ERROR
        self._limit /= OTHER_METERS if finish.ceiling else 1
        self._peak = peak = max(float(abs(x).max(initial=0)) for x in source.blocks())
        if finish.loudness is not None and (found := lufs(source, layout)) is not None:
            self.gain, self.limited = 10 ** ((finish.loudness - found) / 20), True
            self._tried = -100.0, found - 100  # a gain in dB, and the loudness that it gave
            for _ in range(MOST_TRIES):
                if self._loud_enough(self):
                    break
        elif ceiling and peak > ceiling / (2 if true_peak else 1):
            peaks = np.sort(_frame_peaks(source))
            stray = min(max(LEAST_STRAY, int(STRAY_SHARE * len(peaks))), len(peaks) // 2)
            self.gain = 1.0 if kept else self._limit / max(peaks[-1 - stray], self._limit)
            self.limited = bool(self.gain * peaks[-1] > self._limit * 1.0001)

    @property
    def peak(self) -> float:
        """Of the samples, before any limiting."""
        return self.gain * self._peak

    def blocks(self) -> Iterator[np.ndarray]:
        blocks: Iterator[np.ndarray] = (x * np.float32(self.gain) for x in self._source.blocks())
        if self.limited:
            blocks = limited(blocks, self.rate, self._limit, true_peak=True)
        if not self._kept:
            return blocks
        return (
            with_ranges_of(original, block, self._kept, first, self.rate)
            for first, block, original in beside(blocks, self._original)
        )

    def account(self) -> list[str]:
        """What was done, for the user."""
        if (wanted := self._finish.loudness) is not None:
            if self.lufs is None:
                return ["too quiet to have a loudness, so that was left"]
            reached = abs(self.lufs - wanted) < 0.25
            return [f"loudness {'set to' if reached else 'could only reach'} {self.lufs:.1f} LUFS"]
        down_db = -20 * np.log10(self.gain)
        if down_db >= 0.05:
            return [f"turned down {down_db:.1f} dB to avoid clipping"]
        return ["a few peaks were limited to avoid clipping"] * self.limited

    def _loud_enough(self, result: Source) -> bool:
        """If not, the gain is put right. The limiter takes away some of what a gain adds."""
        self.lufs = lufs(result, self._layout) if self._finish.loudness is not None else None
        if self._finish.loudness is None or self.lufs is None:
            return True
        if abs(lack := self._finish.loudness - self.lufs) > CLOSE_LU:
            gain_db, (last_db, last_lufs) = 20 * np.log10(self.gain), self._tried
            slope = (self.lufs - last_lufs) / (gain_db - last_db) if result is self else 1
            self._tried = gain_db, self.lufs
            self.gain *= 10 ** (min(lack / np.clip(slope, 0.3, 1), 4) / 20)
        return abs(lack) <= CLOSE_LU

    def holds_in(self, written: Callable[[], Source]) -> bool:
        """Whether the finish came through a lossy codec. If not, allowance is made for it."""
        if not (ceiling := self._finish.ceiling):
            return True
        decoded = written()
        excess = _frame_peaks(decoded).max() * OTHER_METERS / ceiling
        if over := bool(excess > 1 and not self._kept):
            self._limit, self.limited = self._limit / excess / METER_ERROR, True
        return self._loud_enough(decoded) and not over
