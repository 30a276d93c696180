import sys
from pathlib import Path

import numpy as np
import soxr
from scipy.signal import correlate

import timbrel

EXAMPLES = Path(__file__).parents[1] / "examples"
SAID = (EXAMPLES / "clean.txt").read_text().strip()
COMMAND = [sys.executable, "-m", "timbrel"]


def db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=np.float64)) + 1e-30)


def snr(output, reference):
    return db(reference) - db(output - reference)


def band_db(samples, rate, low, high):
    power = abs(np.fft.rfft(samples * np.hanning(len(samples)))) ** 2 / len(samples) ** 2
    hz = np.fft.rfftfreq(len(samples), 1 / rate)
    return 10 * np.log10(power[(hz >= low) & (hz < high)].sum() + 1e-30)


def tone(hz, rate, count, size=0.5):
    return (size * np.sin(2 * np.pi * hz * np.arange(count) / rate)).astype(np.float32)


def noise(count, size, seed=0):
    return (size * np.random.default_rng(seed).standard_normal(count)).astype(np.float32)


def at_rate(audio, rate):
    return timbrel.Audio(soxr.resample(audio.samples, audio.rate, rate), rate)


def lag(output, reference):
    return int(correlate(output, reference).argmax()) - (len(reference) - 1)


def mel_error(output, reference):
    """The mean log-mel distance over what lies within 50 dB of the reference's peak."""
    ours, theirs = timbrel.mel(output).values, timbrel.mel(reference).values
    floor = theirs.max() - 5.75
    return abs(np.maximum(ours, floor) - np.maximum(theirs, floor)).mean()


def random_pieces(array, seed, most):
    """The array cut along its last axis into blocks of 0 to `most`."""
    sizes = np.random.default_rng(seed).integers(0, most + 1, 2 + 3 * array.shape[-1] // most)
    return np.split(array, sizes.cumsum()[sizes.cumsum() < array.shape[-1]], axis=-1)
