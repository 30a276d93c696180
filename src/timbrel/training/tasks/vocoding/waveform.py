"""Training the papers' own vocoders, which go from one convention's mel straight to a waveform."""

import numpy as np
import torch
from numpy.random import Generator

from timbrel.dsp.logmel import preset_mel, to_preset
from timbrel.dsp.stft import stft
from timbrel.models.network import Network
from timbrel.models.pqmf import at_rates
from timbrel.training.data.sampler import Data
from timbrel.training.tasks.base import Batch, Outcome
from timbrel.training.tasks.synthesis import OVERHANG, waveforms
from timbrel.training.tasks.vocoding.vocoding import VocodingTask


class WaveformTask(VocodingTask):
    losses = ("mel", "spectral_convergence", "log_magnitude")

    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        return self.examples(data.speech, rng, self.conventions[0])

    def run(self, network: Network, batch: Batch) -> Outcome:
        spec = self.conventions[0]
        fake = waveforms(network(to_preset(batch["log_mel"], spec)))
        target = batch["samples"][:, OVERHANG:-OVERHANG]
        real = at_rates(target, len(fake))

        padded = torch.nn.functional.pad(torch.stack([fake[0], target]), [OVERHANG] * 2, "reflect")
        ours, theirs = preset_mel(padded, spec.whole_band())
        sizes = [stft(padded, size).abs() + 1e-5 for size in (512, 1024, 2048)]
        losses = {
            "mel": (ours - theirs).abs().mean(),
            "spectral_convergence": torch.stack(
                [(a - b).norm() / b.norm() for a, b in sizes]
            ).mean(),
            "log_magnitude": torch.stack([(a / b).log().abs().mean() for a, b in sizes]).mean(),
        }
        return Outcome(losses, real, fake, audio={"pred": fake[0], "recorded": target})
