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


def hum(hz, rate):
    """From its frequency at each sample."""
    cycles = np.cumsum(hz) / rate
    return sum(0.004 * np.sin(2 * np.pi * order * cycles) for order in (1, 2, 3, 5, 7)).astype("f4")


def clicked(samples, count):
    damaged = samples.copy()
    for place in np.linspace(0, len(samples), count + 2)[1:-1].astype(int):
        damaged[place : place + 3] += [0.4, -0.3, 0.1]
    return damaged


def melody(seconds, rate):
    """Plucked notes that ring on."""
    rng, time = np.random.default_rng(0), np.arange(rate) / rate
    tune = np.zeros(round(seconds * rate) + rate, np.float32)
    for start in range(0, len(tune) - rate, rate * 3 // 10):
        hz = 220 * 2 ** (rng.choice([0, 3, 5, 7, 10, 12, 15]) / 12)
        partials = (
            np.sin(2 * np.pi * k * hz * time) * np.exp(-time * (4 + k)) / k for k in range(1, 8)
        )
        tune[start : start + rate] += 0.15 * sum(partials)
    return tune[:-rate]
