"""Making the band above 12 kHz, where a recording has none."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from timbrel.audio.resample import resampled
from timbrel.dsp import treble
from timbrel.dsp.framing import Framer, Unframer
from timbrel.dsp.melspec import interpolation
from timbrel.dsp.stft import OVERLAP, istft, stft
from timbrel.runtime.diagnostics.steps import window_size

COPIED_HZ = tuple(range(7000, 11001, 1000))  # these bands lend it their texture and their timing
LACKING = 0.03  # a band with under this share of its expected power is taken to be missing
FADE_HZ = (20000, 22000)
TINY = np.float32(1e-30)


@cache
def beyond(own_rate: int, rate: int, size: int) -> np.ndarray:
    """(size / 2 + 1,): the share of each bin that a trip to the models' rate and back loses."""
    impulse = np.zeros((1, 16 * size), np.float32)
    impulse[0, 8 * size] = 1
    back = resampled(resampled([impulse], rate, own_rate, 1), own_rate, rate, 1)
    return (1 - abs(np.fft.rfft(np.concatenate(list(back), 1)[0], 16 * size))[::16]).astype("f4")


class Widener:
    """A stream of (channels, samples) of speech, which a model at `own_rate` has made."""

    def __init__(self, rate: int, channels: int, own_rate: int, strength: float) -> None:
        size = self._size = window_size(rate) // 4 // OVERLAP * OVERLAP
        hz, edges = np.fft.rfftfreq(size, 1 / rate), (treble.HEARD_HZ, treble.MADE_HZ, COPIED_HZ)
        self._heard, self._made, self._copied = (treble.band_means(e, rate, size) for e in edges)
        self._bins = slice(*hz.searchsorted([COPIED_HZ[-1], FADE_HZ[1]]))
        # A shift by a multiple of OVERLAP bins keeps the phases of successive frames in step.
        first, stop = hz.searchsorted([COPIED_HZ[0], COPIED_HZ[-1]])
        period = (stop - first) // OVERLAP * OVERLAP
        self._sources = first + (np.arange(len(hz))[self._bins] - first) % period
        self._source_bands = self._copied[self._sources].argmax(axis=1)
        share = beyond(own_rate, rate, size) * np.interp(hz, FADE_HZ, (1, 0)) * strength
        self._spread = (interpolation(treble.MIDDLE_KHZ, hz / 1000) * share**2)[
            :, self._bins
        ].astype(np.float32)
        self._framer, self._unframer = Framer(size), Unframer(size)
        self._lead, self._held = size - size // OVERLAP, np.zeros((channels, 0), np.float32)
        self.lag_s = size / rate

    def push(self, block: np.ndarray, last: bool) -> np.ndarray:
        self._held = np.concatenate([self._held, block], axis=1)
        span = self._framer(np.pad(block, ((0, 0), (self._lead, last * self._size))))
        self._lead = 0
        if span is None:
            return block[:, :0]
        missing = self._unframer(istft(self._missing(stft(span, self._size))))
        given, self._held = np.split(self._held, [missing.shape[1]], axis=1)
        return given + missing[:, : given.shape[1]]

    def _missing(self, spectrum: np.ndarray) -> np.ndarray:
        """(channels, frames, bins) -> what to add to it. The channels share their gains."""
        power = (spectrum.real**2 + spectrum.imag**2).mean(axis=0)
        wanted = 10 ** (treble.expected_db(10 * np.log10(power @ self._heard + TINY)) / 10)
        lacking = (wanted - power @ self._made / LACKING).clip(min=0).astype(np.float32)
        lent = (power @ self._copied + TINY)[:, self._source_bands]
        missing = np.zeros_like(spectrum)
        missing[..., self._bins] = spectrum[..., self._sources] * np.sqrt(
            lacking @ self._spread / lent
        )
        return missing


def widener_for(own_rate: int, rate: int) -> Widener | None:
    """For a model's mono speech, if `rate` has room for any treble."""
    return Widener(rate, 1, own_rate, 1) if rate > max(own_rate, 2 * treble.MADE_HZ[0]) else None


def widened(blocks: Iterable[np.ndarray], own_rate: int, rate: int) -> Iterator[np.ndarray]:
    """A model's (1, samples) blocks of speech, at `rate` and with any treble that has room."""
    blocks = resampled(blocks, own_rate, rate, 1)
    if widener := widener_for(own_rate, rate):
        yield from (widener.push(block, False) for block in blocks)
        yield widener.push(np.zeros((1, 0), np.float32), True)
    else:
        yield from blocks
