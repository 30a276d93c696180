"""Training the papers' own vocoders, which go from one convention's mel straight to a waveform."""

from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from timbrel.dsp.envelope import mel_of_envelope
from timbrel.dsp.melspec import FFT, HOP
from timbrel.dsp.stft import istft, log_mel, stft
from timbrel.models.pqmf import PQMF
from timbrel.training.crops import Crops
from timbrel.training.tasks.task import Batch, Forward, Outcome
from timbrel.training.tasks.vocoding import VocodingTask

MARGIN = (FFT - HOP) // 2  # what a crop's frames span beyond the samples made from them


def _waveforms(outputs: dict[str, Tensor], span: Tensor) -> list[Tensor]:
    """(batch, samples) at the full rate, then at any lower ones."""
    if "angle" not in outputs:
        names = ("samples", "samples/2", "samples/4")
        return [outputs[name].flatten(1) for name in names if name in outputs]
    faded = istft(torch.polar(outputs["magnitude"], outputs["angle"]))
    fade = istft(stft(torch.ones_like(span[0])))
    return [faded[:, MARGIN:-MARGIN] / fade[MARGIN:-MARGIN]]


class WaveformTask(VocodingTask):
    losses = ("mel", "spectral_convergence", "log_magnitude")

    def batch(self, crops: Crops, rng: Generator) -> dict[str, np.ndarray]:
        return self.examples(crops, rng, self.conventions[0])

    def run(self, network: Forward, batch: Batch) -> Outcome:
        spec = self.conventions[0]
        fake = _waveforms(network(mel_of_envelope(batch["envelope"], spec)), batch["samples"])
        wanted = batch["samples"][:, MARGIN:-MARGIN]
        lowering = (PQMF(2**level, True).to(wanted.device) for level in range(1, len(fake)))
        real = [wanted, *(lower(wanted)[:, 0] for lower in lowering)]

        padded = torch.nn.functional.pad(torch.stack([fake[0], wanted]), [MARGIN] * 2, "reflect")
        ours, theirs = log_mel(stft(padded), replace(spec, low_hz=0, high_hz=spec.rate / 2))
        sizes = [stft(padded, size).abs() + 1e-5 for size in (512, 1024, 2048)]
        losses = {
            "mel": (ours - theirs).abs().mean(),
            "spectral_convergence": torch.stack(
                [(a - b).norm() / b.norm() for a, b in sizes]
            ).mean(),
            "log_magnitude": torch.stack([(a / b).log().abs().mean() for a, b in sizes]).mean(),
        }
        return Outcome(losses, real, fake, sounds={"made": fake[0], "recorded": wanted})
