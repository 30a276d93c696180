"""A vocoder network's outputs as samples, with gradients."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from timbrel.bundle import open_bundle
from timbrel.dsp import excitation
from timbrel.dsp.arrays import pad
from timbrel.dsp.logmel import common_input, to_preset
from timbrel.dsp.melspec import FFT, HOP, MelSpec
from timbrel.dsp.projection import project
from timbrel.dsp.stft import istft, stft
from timbrel.training.checkpoints.weights import network_of

# What frames span beyond the samples that a paper's vocoder makes of them.
OVERHANG = (FFT - HOP) // 2


def excited(
    outputs: dict[str, Tensor], log_mel: Tensor, spec: MelSpec, steps: int, position: np.ndarray
) -> Tensor:
    """(batch, samples), the whole span of the frames."""
    phase = pad(excitation.cycles_between(outputs["pitch"]).cumsum(1), 1, 0) % 1
    draft = excitation.draft(outputs["pitch"], phase, outputs["controls"], position)
    return istft(project(draft, log_mel.exp(), spec, steps))


def waveforms(outputs: dict[str, Tensor]) -> list[Tensor]:
    """From a paper's vocoder: (batch, samples) at the full rate, then at any lower ones."""
    if "angle" not in outputs:
        names = ("samples", "samples/2", "samples/4")
        return [outputs[name].flatten(1) for name in names if name in outputs]
    faded = istft(torch.polar(outputs["magnitude"], outputs["angle"]))
    fade = istft(stft(torch.ones_like(faded[0])))
    return [faded[:, OVERHANG:-OVERHANG] / fade[OVERHANG:-OVERHANG]]


class FrozenVocoder:
    """Any vocoder bundle. Gradients pass through it, and its weights stay as they are."""

    def __init__(self, model: str, spec: MelSpec) -> None:
        bundle = open_bundle(model, "vocoder")
        self.spec = bundle.convention(spec)
        self.network = network_of(bundle).requires_grad_(False)

    def __call__(self, log_mel: Tensor) -> Tensor:
        """(batch, frames, bands) -> (batch, samples), the whole span of the frames."""
        network, count = self.network.to(log_mel.device), log_mel.shape[1]
        spare = -count % network.context.multiple
        log_mel = torch.cat([log_mel, log_mel[:, -1:].expand(-1, spare, -1)], dim=1)
        if "pitch" in network.exported:
            position = np.tile(np.arange(count + spare), (len(log_mel), 1))
            outputs = network(common_input(log_mel, self.spec))
            samples = excited(outputs, log_mel, self.spec, 0, position)
        else:
            samples = waveforms(network(to_preset(log_mel, self.spec)))[0]
            samples = functional.pad(samples, (OVERHANG, OVERHANG))
        return samples[:, : (count - 1) * HOP + FFT]
