"""Linear faults: band limits and colouration."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import fft


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(samples**2))) + 1e-12


def shape(samples: np.ndarray, rate: int, gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Apply a zero-phase filter, given as the gain at each frequency in Hz."""
    size = fft.next_fast_len(len(samples), real=True)
    hz = np.linspace(1, rate / 2, size // 2 + 1, dtype=np.float32)
    return fft.irfft(fft.rfft(samples, size) * gain(hz).astype("f4"), size)[: len(samples)]


def roll_off(ratio: np.ndarray, order: float) -> np.ndarray:
    """A Butterworth magnitude, at `ratio` times the cut-off."""
    return (1 + np.exp((2 * order * np.log(ratio)).clip(-40, 40))) ** -0.5


def eq(
    samples: np.ndarray, rate: int, rng: Generator, spread_db: float, most_knots: int = 12
) -> np.ndarray:
    """A smooth random equaliser, as of an unknown microphone."""
    knots = np.linspace(np.log(200), np.log(rate / 2 + 200), rng.integers(3, most_knots))
    log_gains = rng.normal(0, spread_db / 8.686, len(knots))
    log_gains -= log_gains[: len(knots) // 2 + 1].mean()
    return shape(samples, rate, lambda hz: np.exp(np.interp(np.log(hz + 200), knots, log_gains)))


def colour(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """The narrow peaks and dips of a cheap microphone in its case."""
    return eq(samples, rate, rng, rng.uniform(2, 6), most_knots=50)


def lowpass(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    cut_off, order = log_uniform(rng, 700, 5000), log_uniform(rng, 1, 6)
    return shape(samples, rate, lambda hz: roll_off(hz / cut_off, order))


def band_limit(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """The steep cut of a low sample rate or a transmission channel."""
    cut_off = rng.choice([3700, 7600, log_uniform(rng, 2300, 11000)], p=[0.2, 0.25, 0.55])
    order = log_uniform(rng, 6, 150)
    return shape(samples, rate, lambda hz: roll_off(hz / float(cut_off), order))


def highpass(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Lose the bass."""
    cut_off, order = log_uniform(rng, 120, 550), log_uniform(rng, 1.5, 8)
    return shape(samples, rate, lambda hz: roll_off(cut_off / hz, order))


def telephone(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    low, high, order = rng.uniform(200, 400), rng.uniform(2800, 3800), log_uniform(rng, 3, 12)

    def band(hz: np.ndarray) -> np.ndarray:
        return roll_off(low / hz, order) * roll_off(hz / high, order) * roll_off(hz / 3900, 80)

    return shape(samples, rate, band)


def resonate(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """The few sharp resonances of a horn, over its narrow band."""
    size = fft.next_fast_len(len(samples) + rate // 4, real=True)
    hz = np.linspace(1, rate / 2, size // 2 + 1, dtype=np.float32)
    response = (roll_off(200 / hz, 2) * roll_off(hz / 4500, 3)).astype(np.complex64)
    for centre in np.geomspace(450, 3200, 5) * rng.uniform(0.88, 1.12, 5):
        detuning = rng.uniform(10, 20) * (hz / centre - centre / hz)
        response *= 1 + rng.uniform(4, 9) / (1 + 1j * detuning)
    rung = fft.irfft(fft.rfft(samples, size) * response, size)[: len(samples)]
    return rung * (rms(samples) / rms(rung))
