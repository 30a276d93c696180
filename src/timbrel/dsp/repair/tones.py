"""Steady tones: mains hum with its harmonics, and lone whistles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from timbrel.dsp.arrays import windows

FINE_HZ, COARSE_HZ = 2, 32  # the resolution under and over HIGH_HZ, where flutter smears a line
LOWEST_HZ, HIGH_HZ = 40, 4000
MAINS_HZ = np.arange(47, 63, 0.01)  # a tape may run fast or slow
MOST_HARMONICS, MOST_WHISTLES = 60, 8
WIDEST_GAP = 16  # harmonics; a line further from the last is there by chance
PERSISTENCE = 0.15  # a tone may be missing from this share of the frames
NEIGHBOURS = 10  # bins to either side, against which a line stands out
HARMONIC_DB = 6  # enough for one of a family


class Line(NamedTuple):
    hz: float
    power: float  # the mean square, with any harmonics
    harmonics: int = 0  # for hum, up to which they are removed; a whistle has 0

    def frequencies(self) -> np.ndarray:
        return self.hz * np.arange(1, max(1, self.harmonics) + 1)


class _Steady(NamedTuple):
    """What a spectrum seldom falls under."""

    power: np.ndarray  # (bins,); at a tone's own bin, its mean square
    prominence: np.ndarray  # (bins,) in dB
    bin_hz: float
    peaks: np.ndarray  # (peaks,) in bins, the strongest first


def _steady(samples: np.ndarray, rate: int, resolution: int, top_hz: float) -> _Steady | None:
    size = fft.next_fast_len(rate // resolution, real=True)
    if len(samples) < 2.5 * size:
        return None
    window = np.hanning(size).astype("f4") * np.float32(2 * 2**0.5 / size)
    hop = max(size // 2, len(samples) // 40)
    frames = fft.rfft(windows(samples, size, hop) * window)[:, : int(top_hz * size / rate)]
    rank = int(PERSISTENCE * len(frames))
    power = np.partition(abs(frames) ** 2, rank, axis=0)[rank] + 1e-24
    db = 10 * np.log10(power)
    around = windows(np.pad(db, NEIGHBOURS, "reflect"), 2 * NEIGHBOURS + 1)
    # The louder side counts, so that the edge of a band is no line.
    sides = np.sort([around[:, :NEIGHBOURS], around[:, -NEIGHBOURS:]])[..., NEIGHBOURS // 2 - 1]
    prominence = db - sides.max(axis=0)
    crests = db >= around[:, NEIGHBOURS - 3 : NEIGHBOURS + 4].max(axis=1)
    least = 7 + 22 / np.sqrt(len(frames))  # few frames make a rough spectrum
    bins = 1 + np.flatnonzero((crests & (prominence > least))[1:-1])
    bins = bins[np.argsort(-power[bins])]
    before, at, after = db[bins - 1], db[bins], db[bins + 1]
    peaks = bins + 0.5 * (before - after) / (before - 2 * at + after - 1e-6)
    if hop < size:  # the turn from frame to frame is more exact; loud frames are speech
        own = frames[:, bins].astype(complex)
        sizes = np.maximum(abs(own[1:]), abs(own[:-1])) ** 2 + power[bins]
        turn = (own[1:] * own[:-1].conj() / sizes**3).sum(axis=0)
        peaks += (
            np.angle(turn * np.exp(-2j * np.pi * peaks * hop / size)) * size / (2 * np.pi * hop)
        )
    return _Steady(power, prominence, rate / size, peaks)


def _hum(fine: _Steady) -> Line | None:
    """The family of harmonics that best explains the lines, if any does."""
    orders, hz = np.arange(1, MOST_HARMONICS + 1), fine.peaks * fine.bin_hz
    bins = np.rint(MAINS_HZ[:, None] * orders / fine.bin_hz).astype(int)
    evidence = np.pad(fine.prominence, (0, bins.max()))[bins]
    best = ((evidence - HARMONIC_DB).clip(min=0) / orders**0.5).sum(axis=1).argmax()
    order = np.rint(hz / MAINS_HZ[best])
    fits = (order > 0) & (abs(hz - order * MAINS_HZ[best]) < FINE_HZ + 0.002 * hz)
    ladder = np.sort(order[fits])
    breaks = ladder[:-1][np.diff(ladder) > WIDEST_GAP]
    fits &= order <= breaks.min(initial=MOST_HARMONICS)
    if not fits.any():
        return None
    weights = order[fits] * fine.prominence[np.rint(fine.peaks[fits]).astype(int)]
    base = float(weights @ hz[fits] / (weights @ order[fits]))
    members = evidence[best] > HARMONIC_DB
    lowest, nominal = order[fits].min(), min(abs(base - 50), abs(base - 60)) < 1.2
    if not (
        (nominal and lowest <= 4) or fits.sum() >= (2 if lowest <= 2 else 3 if lowest <= 9 else 5)
    ):
        return None
    highest = min(int(order[fits].max()) + 4, MOST_HARMONICS)
    return Line(base, float(fine.power[bins[best, members]].sum()), highest)


def is_mains(hz: float) -> bool:
    return min(abs(hz - 50), abs(hz - 60)) < 0.4


def find_lines(samples: np.ndarray, rate: int) -> list[Line]:
    """The tones that last through (samples,) of some seconds."""
    hum, whistles = None, []
    for resolution, low, top in ((FINE_HZ, LOWEST_HZ, HIGH_HZ), (COARSE_HZ, HIGH_HZ, 24000)):
        if low >= rate / 2:
            break
        if not (steady := _steady(samples, rate, resolution, top + NEIGHBOURS * resolution)):
            continue
        hum = _hum(steady) if resolution == FINE_HZ else hum
        for peak in steady.peaks:
            hz = float(peak * steady.bin_hz)
            in_hum = hum and abs(hum.frequencies() - hz).min() < 2 * FINE_HZ + 0.002 * hz
            if low <= hz < min(top, 0.49 * rate) and not in_hum:
                whistles.append(Line(hz, float(steady.power[round(peak)])))
    strongest = sorted(whistles, key=lambda line: -line.power)[:MOST_WHISTLES]
    return [hum, *strongest] if hum else strongest


def _smoothed(rows: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    reach = len(kernel) // 2
    return np.array([np.convolve(row, kernel)[reach:-reach] for row in rows])


def _amplitudes(measured: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(tones, frames) complex amplitudes -> their slow part, bridging frames that speech spoils.

    Each round weights a frame by how well the last round explained it, and smooths what was left.
    """
    kernel, steady = np.exp(-abs(np.linspace(-6, 6, 49))), np.zeros_like(measured)
    least = 0.02 * np.quantile(abs(measured) ** 2, PERSISTENCE, axis=1, keepdims=True) + 1e-18
    for _ in range(5):
        left = measured - steady
        trust = weights / (_smoothed(abs(left) ** 2, np.hanning(7)[1:-1] / 3) + least)
        steady = steady + _smoothed(trust * left, kernel) / (_smoothed(trust, kernel) + 1e-30)
    return steady


def _waveform(samples: np.ndarray, rate: int, hz: np.ndarray, resolution: int) -> np.ndarray:
    hop = max(4, round(0.085 * rate / resolution))
    turns = 2 * np.pi * hz[:, None] / rate
    window = np.hanning(2 * hop + 1)[:-1]
    basis = window * np.exp(1j * turns * np.arange(2 * hop))  # (tones, 2 * hop)
    basis = np.concatenate([basis.real, -basis.imag], dtype="f4")
    padded = np.pad(samples - samples.mean(), (hop, -len(samples) % hop + hop))
    real, imaginary = np.split(basis @ np.ascontiguousarray(windows(padded, 2 * hop, hop)).T, 2)
    carriers = np.exp(1j * turns * hop * np.arange(real.shape[1]))
    whole = np.pad(np.ones(max(0, real.shape[1] - 3)), (1, 2), constant_values=1e-9)[
        : real.shape[1]
    ]
    steady = _amplitudes((real + 1j * imaginary) * (2 / hop) / carriers, whole) * carriers
    halves = (np.concatenate([steady.real, steady.imag], dtype="f4").T @ basis).reshape(-1, 2, hop)
    return (halves[1:, 0] + halves[:-1, 1]).ravel()[: len(samples)]


def tones_in(samples: np.ndarray, rate: int, lines: Sequence[Line]) -> np.ndarray:
    """(samples,) -> the lines' own waveform, which follows their drift. Subtract it."""
    hz = np.concatenate([line.frequencies() for line in lines])
    groups = {FINE_HZ: hz[hz < min(HIGH_HZ, 0.49 * rate)], COARSE_HZ: hz[hz >= HIGH_HZ]}
    waveforms = [_waveform(samples, rate, own, width) for width, own in groups.items() if len(own)]
    return np.sum(waveforms, axis=0)
