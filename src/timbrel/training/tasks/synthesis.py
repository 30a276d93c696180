"""A vocoder network's outputs as samples, with gradients."""

import torch
from torch import Tensor
from torch.nn import functional

from timbrel.bundle import open_bundle
from timbrel.dsp import excitation
from timbrel.dsp.arrays import pad
from timbrel.dsp.logmel import common_input, sharpened, to_preset
from timbrel.dsp.melspec import FFT, HOP, MelSpec
from timbrel.dsp.projection import project
from timbrel.dsp.stft import istft, stft
from timbrel.models.network import Network
from timbrel.training.checkpoints.weights import network_of

# What frames span beyond the samples that a paper's vocoder makes of them.
OVERHANG = (FFT - HOP) // 2


def drafted(outputs: dict[str, Tensor], spec: MelSpec, position: Tensor) -> Tensor:
    """The (batch, frames, bins) spectrum of the shaped excitation."""
    pitch = excitation.own_pitch(outputs["pitch"], spec)
    phase = excitation.cycles_between(pad(pitch, 1, 0), spec.hop).double().cumsum(1)
    return excitation.draft(pitch, phase.frac().float(), outputs["controls"], position, spec)


def excited(
    outputs: dict[str, Tensor], log_mel: Tensor, spec: MelSpec, steps: int, position: Tensor
) -> Tensor:
    """(batch, samples), the whole span of the frames."""
    return istft(project(drafted(outputs, spec, position), log_mel.exp(), spec, steps))


def waveforms(outputs: dict[str, Tensor]) -> list[Tensor]:
    """From a paper's vocoder: (batch, samples) at the full rate, then at any lower ones."""
    if "angle" not in outputs:
        names = ("samples", "samples/2", "samples/4")
        return [outputs[name].flatten(1) for name in names if name in outputs]
    faded = istft(torch.polar(outputs["magnitude"], outputs["angle"]))
    fade = istft(stft(torch.ones_like(faded[0])))
    return [faded[:, OVERHANG:-OVERHANG] / fade[OVERHANG:-OVERHANG]]


def vocoded(
    network: Network, log_mel: Tensor, spec: MelSpec, steps: int = 0, sharpen: bool = False
) -> Tensor:
    """(batch, frames, bands) -> (batch, samples), the whole span of the frames.

    A paper's vocoder needs its own convention as `spec`.
    """
    count, multiple = log_mel.shape[1], network.context.multiple
    position = torch.arange((count + multiple - 1) // multiple * multiple, device=log_mel.device)
    log_mel = log_mel[:, position.clamp(max=count - 1)]
    if "pitch" in network.exported:
        outputs = network(common_input(log_mel, spec))
        log_mel = sharpened(log_mel, outputs["sharpening"], spec) if sharpen else log_mel
        samples = excited(outputs, log_mel, spec, steps, position.expand(len(log_mel), -1))
    else:
        samples = waveforms(network(to_preset(log_mel, spec, floored=True)))[0]
        samples = functional.pad(samples, (OVERHANG, OVERHANG))
    return samples[:, : (count - 1) * spec.hop + spec.size]


class FrozenVocoder:
    """Any vocoder bundle. Gradients pass through it, and its weights stay as they are."""

    def __init__(self, model: str, spec: MelSpec) -> None:
        bundle = open_bundle(model, "vocoder")
        self.spec = bundle.convention_within(spec)
        self.network = network_of(bundle).requires_grad_(False)

    def __call__(self, log_mel: Tensor) -> Tensor:
        """(batch, frames, bands) -> (batch, samples), the whole span of the frames."""
        return vocoded(self.network.to(log_mel.device), log_mel, self.spec)
