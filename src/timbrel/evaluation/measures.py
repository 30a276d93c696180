"""Distances between an output and its reference: mono, equally long, and at RATE.

A measure that the signals leave undefined is None.
"""

import numpy as np

from timbrel.dsp.cepstra import mel_cepstra
from timbrel.dsp.melspec import BINS
from timbrel.dsp.stft import stft
from timbrel.world import power_envelope, track_pitch

RATE = 22050  # Avocodo's, whose Nyquist frequency ends the high band
PERIOD_S = 0.005
SPLIT_HZ = 5500
ORDER = 24

type Scores = dict[str, float | None]


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if values.size else None


def means(rows: list[Scores]) -> Scores:
    """Each measure's mean over the rows in which it is defined."""
    return {
        name: _mean(np.array([row[name] for row in rows if row[name] is not None]))
        for name in rows[0]
    }


def pitch_errors(output: np.ndarray, reference: np.ndarray) -> Scores:
    """From two pitch tracks in Hz, 0 where unvoiced. The voicing errors are shares of frames."""
    error = abs(output - reference)[(output > 0) & (reference > 0)]
    return {
        "f0_rmse": float(np.sqrt(np.mean(error**2))) if error.size else None,
        "f0_ae_std": float(error.std()) if error.size else None,
        "vuv_fpr": _mean(output[reference == 0] > 0),
        "vuv_fnr": _mean(output[reference > 0] == 0),
    }


def cepstral_distortion(output: np.ndarray, reference: np.ndarray) -> float:
    """In dB, from two (frames, bins) power envelopes."""
    difference = (mel_cepstra(output, ORDER) - mel_cepstra(reference, ORDER))[:, 1:]
    return float(np.mean(10 / np.log(10) * np.sqrt(2 * (difference**2).sum(axis=1))))


def _magnitudes(samples: np.ndarray, size: int) -> np.ndarray:
    return np.maximum(abs(stft(np.pad(samples, size // 2), size)), 1e-5)


def spectral_distances(output: np.ndarray, reference: np.ndarray) -> Scores:
    pairs = {n: (_magnitudes(output, n), _magnitudes(reference, n)) for n in (512, 1024, 2048)}
    squared_db = (20 * np.log10(np.divide(*pairs[1024]))) ** 2
    low = np.linspace(0, RATE / 2, BINS) < SPLIT_HZ
    each_size = [
        np.linalg.norm(ours - theirs) / np.linalg.norm(theirs) + abs(np.log(ours / theirs)).mean()
        for ours, theirs in pairs.values()
    ]
    return {
        "lsd_low": _mean(np.sqrt(squared_db[:, low].mean(axis=1))),
        "lsd_high": _mean(np.sqrt(squared_db[:, ~low].mean(axis=1))),
        "mr_stft": float(np.mean(each_size)),
    }


def distances(output: np.ndarray, reference: np.ndarray) -> Scores:
    signals = (output, reference)
    pitches = [track_pitch(each, RATE, PERIOD_S) for each in signals]
    ours, theirs = (
        power_envelope(each, RATE, pitch, PERIOD_S)
        for each, pitch in zip(signals, pitches, strict=True)
    )
    active = theirs.sum(axis=1) >= 1e-4 * theirs.sum(axis=1).max()
    mcd = cepstral_distortion(ours[active], theirs[active])
    return pitch_errors(*pitches) | {"mcd": mcd} | spectral_distances(*signals)
