"""Distances between waveforms that ignore their phase."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from timbrel.dsp.arrays import like
from timbrel.dsp.melspec import interpolation
from timbrel.dsp.stft import stft


def _power(samples: Tensor, size: int) -> Tensor:
    """Scaled so that white noise of unit power gives 1 at any size."""
    spectrum = torch.view_as_real(stft(samples * (3 * size / 8) ** -0.5, size))
    real, imaginary = (spectrum * spectrum).unbind(-1)
    return real + imaginary


def spectral_distance(pred: Tensor, target: Tensor, size: int) -> Tensor:
    """The mean squared difference of loudness, taken as the square root of magnitude.

    pred, target: (batch, samples), with speech at about unit power.
    """
    ours, theirs = ((_power(each, size) + 1e-7).sqrt().sqrt() for each in (pred, target))
    return torch.nn.functional.smooth_l1_loss(ours, theirs, beta=0.05)


def six_scale_distances(pred: Tensor, target: Tensor) -> dict[str, Tensor]:
    """SelfRemaster's two terms: between amplitudes and between their logs, summed over windows."""
    pair = torch.stack([pred, target])
    sizes = [
        stft(torch.nn.functional.pad(pair, [size // 2] * 2, "reflect"), size).abs()
        for size in (2048, 1024, 512, 256, 128, 64)
    ]
    logs = [(each + 1e-10).log() for each in sizes]
    return {
        name: torch.stack([(ours - theirs).abs().mean() for ours, theirs in spectra]).sum()
        for name, spectra in (("spectrum", sizes), ("log_spectrum", logs))
    }


@cache
def _coarse_bands(size: int, count: int) -> np.ndarray:
    centres = np.geomspace(size / 32, size / 2 + size / 32, count) - size / 32
    weights = interpolation(centres, np.arange(size // 2 + 1)).T
    return weights / weights.sum(axis=0)


def _band_envelopes(samples: Tensor, size: int, count: int) -> Tensor:
    """(batch, bands, steps): the RMS in a few wide bands."""
    power = _power(samples, size) @ like(_coarse_bands(size, count), samples)
    return (power + 1e-6).sqrt().transpose(1, 2)


def envelope_distance(pred: Tensor, target: Tensor) -> Tensor:
    """The log distance between short-window band energies, which holds onsets in place."""
    ours, theirs = (_band_envelopes(each, 512, 40) for each in (pred, target))
    return (ours.log() - theirs.log()).abs().mean()


def texture_distance(pred: Tensor, target: Tensor) -> Tensor:
    """The distance between the modulation spectra of band envelopes.

    It measures how pulsed or rough each band is, not where the pulses fall. Short-window spectra
    alone would reward smearing every pulse, since the mel does not say where they are.
    """
    ours, theirs = (_band_envelopes(each, 128, 10).sqrt() for each in (pred, target))
    ours, theirs = ((_power(each, 32) + 1e-6).sqrt().sqrt() for each in (ours, theirs))
    return (ours - theirs).abs().mean()
