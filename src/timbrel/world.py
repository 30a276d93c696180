"""Pitch and spectral envelopes by WORLD (Morise et al., 2016), for training and evaluation."""

import warnings

import numpy as np
import soxr
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from timbrel.dsp.arrays import windows

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # pyworld imports the deprecated pkg_resources
    import pyworld

RATE = 8000  # at which pitch is tracked
HUM_HZ = 70  # under which steady tones are removed
HISS = 0.03  # of the RMS; it masks their overtones
WINDOW, PERIODIC = 240, 0.35  # samples, and their least correlation with those a period later


def _without_hum(samples: np.ndarray) -> np.ndarray:
    """DIO follows the lowest steady tone, however faint.

    Only lines in the spectrum go: after a high-pass filter, it would find pitches in noise.
    """
    size = fft.next_fast_len(len(samples), real=True)
    spectrum = fft.rfft(samples, size)
    low = spectrum[: 1 + HUM_HZ * size // RATE]
    low *= (1.5 * np.median(abs(low)) / (abs(low) + 1e-12)).clip(max=1)
    rest = fft.irfft(spectrum, size)[: len(samples)]
    return rest + np.random.default_rng(0).normal(0, HISS * rest.std(), len(rest))


def _is_periodic(samples: np.ndarray, pitch: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(frames,). DIO also finds low pitches in the noise of pauses and consonants."""
    periods = np.divide(RATE, pitch, np.zeros_like(pitch), where=pitch > 0).round().astype(int)
    rumble = gaussian_filter1d(samples, RATE / (2 * np.pi * HUM_HZ))  # it is like itself at any lag
    rest = np.pad(samples - rumble, 2 * WINDOW)
    starts = np.round(times * RATE).astype(int) + 2 * WINDOW - (WINDOW + periods) // 2
    first, second = (windows(rest, WINDOW)[starts + lag] for lag in (0, periods))
    sizes = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.vecdot(first, second) > PERIODIC * sizes


def track_pitch(samples: np.ndarray, rate: int, period_s: float, leap: float = 0.1) -> np.ndarray:
    """The pitch in Hz every `period_s`, from 50 to 900 Hz; 0 where unvoiced.

    A frame whose pitch moves by more than the share `leap` counts as unvoiced.
    """
    narrow = _without_hum(soxr.resample(samples, rate, RATE).astype(np.float64))
    rough, times = pyworld.dio(narrow, RATE, 50, 900, 2, 1000 * period_s, allowed_range=leap)
    pitch = pyworld.stonemask(narrow, rough, times, RATE)
    return pitch * _is_periodic(narrow, pitch, times)


def power_envelope(
    samples: np.ndarray, rate: int, pitch: np.ndarray, period_s: float
) -> np.ndarray:
    """(frames, bins): the power spectrum without its harmonics."""
    times = np.arange(len(pitch)) * period_s
    return pyworld.cheaptrick(samples.astype(np.float64), pitch, times, rate)


def synthesise(
    pitch: np.ndarray, envelope: np.ndarray, rate: int, period_s: float, breath: float
) -> np.ndarray:
    """The inverse of those two. `breath`, from 0 to 1, is the aperiodicity at low frequencies."""
    aperiodicity = np.tile(np.geomspace(breath, 1, envelope.shape[1]), (len(envelope), 1))
    return pyworld.synthesize(pitch, envelope, aperiodicity, rate, 1000 * period_s).astype("f4")
