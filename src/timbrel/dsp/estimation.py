"""Finding the channel that turns restored speech back into the recording that it came from."""

from itertools import product

import numpy as np

from timbrel.dsp.channel import KNOTS_HZ, Channel, degraded
from timbrel.dsp.logmel import NATIVE, averaging
from timbrel.dsp.melspec import BINS, FFT, interpolation
from timbrel.dsp.peaks import peak_shape
from timbrel.dsp.stft import stft

DRIVES = [(-3.5, -3.5), *((up, up - less) for up, less in product((-1.2, -0.4, 0.6), (0, 0.9)))]
ECHOES = [(-4, -1), (-1.5, -1.2), (-0.6, -1.2), (-1.2, -0.4), (-0.3, -0.4), (0.4, -0.2)]
DEEPEST = 2.5  # nepers; a deeper cut comes after the waveshaper, whose products it takes too
WHITE = 3 * FFT / 8  # the power in a bin of unit white noise


def _pooling() -> np.ndarray:
    """(BINS, knots): a mean where knots are wider than bins, and interpolation elsewhere."""
    hz = np.linspace(0, NATIVE.rate / 2, BINS)
    weights = interpolation(KNOTS_HZ, hz).T + interpolation(hz, KNOTS_HZ)
    return weights / weights.sum(axis=0)


_POOLING = _pooling()


def spectrum_of(samples: np.ndarray) -> np.ndarray:
    """(knots,): the log of the long-term magnitude, as gains on unit white noise."""
    return 0.5 * np.log((abs(stft(samples)) ** 2).mean(axis=0) @ _POOLING / WHITE + 1e-16)


def _noise(clean: np.ndarray, damaged: np.ndarray) -> np.ndarray:
    """What the pauses hold, unless each band's own quiet moments say that it is less."""
    speech, power = (abs(stft(clean)) ** 2).sum(axis=1), abs(stft(damaged)) ** 2 @ _POOLING
    active = power.any(axis=1)  # digital silence is no part of the recording's sound
    speech, power = speech[active], power[active]
    in_pauses = power[speech <= np.quantile(speech, 0.1)].mean(axis=0)
    return 0.5 * np.log(np.minimum(in_pauses, 4 * np.quantile(power, 0.2, axis=0)) / WHITE + 1e-16)


def estimate_channel(
    clean: np.ndarray, damaged: np.ndarray, usual: np.ndarray | None = None
) -> Channel:
    """Both are (samples,) at the channel's level, lined up; their phases need not agree.

    The filters come from the long-term spectra, and the room and the drive from a search. `usual`
    stands in for the clean speech's spectrum, where a restorer may have left some colour in that.
    """
    noise, whole = _noise(clean, damaged), spectrum_of(damaged)
    target = whole + 0.5 * np.log((1 - np.exp(2 * (noise - whole))).clip(min=0.05))
    own = spectrum_of(clean)
    ratio = (target - own).clip(-9, 3)
    eq = ratio.clip(min=np.median(ratio[(KNOTS_HZ > 400) & (KNOTS_HZ < 2500)]) - DEEPEST)
    white = np.random.RandomState(0).standard_normal(len(clean)).astype(np.float32)
    bands, peaks = averaging(NATIVE)(abs(stft(damaged))), peak_shape(damaged)
    loud = bands.sum(axis=1) >= np.quantile(bands.sum(axis=1), 0.7)

    def tried(drive: tuple[float, float], echo: tuple[float, float]) -> tuple[float, Channel]:
        parts = eq, drive, 0 * eq, echo, 0 * eq - 30
        channel = Channel(*(np.array(each, np.float32) for each in parts))
        tone = (target - spectrum_of(degraded(clean, white, channel))).clip(-9, 3)
        channel = channel._replace(tone=tone.astype("f4"), noise=noise.astype("f4"))
        pred = degraded(clean, white, channel)
        error = abs(averaging(NATIVE)(abs(stft(pred))) ** 0.3 - bands**0.3).mean()
        shapes = abs((peak_shape(pred) - peaks)[loud].mean(axis=0)).sum()
        return error / (bands**0.3).mean() + 0.01 * shapes + 5e-4 * drive[0], channel

    echo = min(ECHOES, key=lambda echo: tried(DRIVES[0], echo)[0])
    channel = min((tried(drive, echo) for drive in DRIVES), key=lambda pair: pair[0])[1]
    if usual is None:
        return channel
    return channel._replace(eq=(channel.eq + (own - usual).clip(-2, 2)).astype("f4"))
