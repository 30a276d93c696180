"""Voices to convert, and what to measure of them."""

import numpy as np
import soxr
from scipy.signal import butter, sosfilt

import timbrel
from timbrel.world import synthesise, track_pitch


def semitones(audio):
    pitch = track_pitch(audio.samples, audio.rate, 0.01)
    return 12 * np.log2(np.where(pitch > 0, pitch, np.nan))


def contour(audio):
    loudness = np.exp(timbrel.mel(audio).values / 2).sum(axis=0)
    return loudness - loudness.mean()


def at_pitch(audio, hz):
    speed = hz / 2 ** (np.nanmedian(semitones(audio)) / 12)
    return timbrel.Audio(soxr.resample(audio.samples, audio.rate * speed, 24000), 24000)


def sung(notes):
    """An open vowel, held for 0.4 s on each note, in semitones over 260 Hz."""
    hz, bins = 260 * 2 ** (np.repeat(notes, 40) / 12), np.linspace(0, 12000, 513)
    vowel = sum(0.3**n / (1 + ((bins - at) / 200) ** 2) for n, at in enumerate([700, 1200, 2700]))
    samples = synthesise(hz, np.tile(0.1 * vowel**1.5, (len(hz), 1)), 24000, 0.01, 0.02)
    return timbrel.Audio(samples, 24000)


def with_hum(audio, hz):
    """Mains hum with two overtones, 20 dB under the speech."""
    angles = 2 * np.pi * hz * np.arange(len(audio.samples)) / audio.rate
    hum = np.sin(angles) + 0.2 * np.sin(2 * angles) + 0.3 * np.sin(3 * angles)
    return timbrel.Audio(audio.samples + hum * (0.1 * audio.samples.std() / hum.std()), audio.rate)


def rumble(count, rms, seed=0):
    """A room's low noise, strongest from 60 to 120 Hz."""
    band = butter(1, (60, 120), "bandpass", fs=24000, output="sos")
    samples = sosfilt(band, np.random.default_rng(seed).standard_normal(count))
    return (samples * rms / samples.std()).astype("f4")
