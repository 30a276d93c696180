"""The compact channel: what a recording chain does to speech, as a few differentiable steps.

It works at the native rate, on speech whose RMS, when it sounds, is LEVEL.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len

from timbrel.dsp.arrays import Array, library, like
from timbrel.dsp.logmel import NATIVE
from timbrel.dsp.melspec import HOP

LEVEL = 0.1
KNOTS_HZ = np.geomspace(400, NATIVE.rate / 2 + 400, 192) - 400  # 2% apart at 2 kHz
REACH = NATIVE.rate  # samples of the past that one sample depends on


class Channel(NamedTuple):
    """All are natural logs."""

    eq: Array  # (knots,): the gains of the filter before the waveshaper
    drive: Array  # (2,): how hard it is driven upwards, and downwards
    tone: Array  # (knots,): the gains of the filter after it
    echo: Array  # (2,): the size of a room's tail, and the seconds in which that falls by 60 dB
    noise: Array  # (knots,): the gains on white noise of unit power


def active_rms(samples: np.ndarray) -> float:
    """The RMS of the parts that are not pauses."""
    frames = np.resize(samples, (-(-samples.size // HOP), HOP)).std(axis=1) + 1e-9
    return float(np.average(frames, weights=frames))


@cache
def _tail() -> np.ndarray:
    return np.random.RandomState(0).standard_normal(REACH * 3 // 4).astype(np.float32)


def _gains(knots: Array, size: int) -> Array:
    """(size / 2 + 1,) log gains."""
    places = np.interp(np.fft.rfftfreq(size, 1 / NATIVE.rate), KNOTS_HZ, range(len(KNOTS_HZ)))
    below = places.astype(int).clip(max=len(KNOTS_HZ) - 2)
    share, below = like((places - below).astype("f4"), knots), like(below, knots)
    return knots[below] * (1 - share) + knots[below + 1] * share


def _causal(knots: Array, size: int) -> Array:
    """The minimum-phase response, which rings after a sound and not before it."""
    xp, folding = library(knots), np.r_[1, np.full(size // 2 - 1, 2), 1].astype("f4")
    cepstrum = xp.fft.irfft(_gains(knots, size))[: len(folding)] * like(folding, knots)
    return xp.exp(xp.fft.rfft(cepstrum, size))


def _room(echo: Array, size: int) -> Array:
    xp, seconds = library(echo), np.arange(len(_tail()), dtype="f4") / NATIVE.rate
    tail = like(_tail() * (seconds > 0.005), echo) * xp.exp(
        like(-6.9 * seconds, echo) / xp.exp(echo[1])
    )
    tail = tail * (xp.exp(echo[0]) / (tail**2).sum() ** 0.5)
    return (1 + xp.fft.rfft(tail, size)) / (1 + xp.exp(2 * echo[0])) ** 0.5


def degraded(speech: Array, white: Array, channel: Channel) -> Array:
    """(..., samples) -> the same. `white` is noise of unit power, as long as the speech."""
    xp, count = library(speech), speech.shape[-1]
    size = 2 * next_fast_len((count + REACH) // 2 + 1, real=True)
    before = _room(channel.echo, size) * _causal(channel.eq, size)
    driven = xp.fft.irfft(xp.fft.rfft(speech, size) * before)[..., :count]
    drive = xp.where(driven > 0, *xp.exp(channel.drive)) / LEVEL
    spectrum = xp.fft.rfft(xp.tanh(driven * drive) / drive, size) * _causal(channel.tone, size)
    spectrum = spectrum + xp.fft.rfft(white, size) * xp.exp(_gains(channel.noise, size))
    return xp.fft.irfft(spectrum)[..., :count]
