"""Training the papers' own vocoders, which go from one convention's mel straight to a waveform."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from timbrel.dsp.logmel import preset_mel, to_preset
from timbrel.dsp.stft import stft
from timbrel.models.network import Network
from timbrel.models.pqmf import at_rates
from timbrel.models.upsampling import UpsamplingGenerator
from timbrel.training.data.sampler import Data
from timbrel.training.tasks.base import Batch, Outcome
from timbrel.training.tasks.synthesis import OVERHANG, waveforms
from timbrel.training.tasks.vocoding.vocoding import VocodingTask

FITTED_BATCHES = 8


@torch.no_grad()
def fit_lower_heads(network: UpsamplingGenerator, mel: Tensor) -> None:
    """Make Avocodo's lower rates agree with its full one, by least squares.

    HiFi-GAN has no such heads, and random ones would let CoMBD pull its trained layers apart.
    """
    heads, given = list(network.heads.values())[::-1], {}
    hooks = [
        head.register_forward_pre_hook(lambda head, inputs: given.update({head: inputs[0]}))
        for head in heads
    ]
    wanted = at_rates(waveforms(network(mel))[0], len(heads))
    for hook in hooks:
        hook.remove()
    for head, samples in zip(heads[1:], wanted[1:], strict=True):
        assert isinstance(head, nn.Conv1d)
        (taps,) = head.kernel_size
        rows = functional.pad(given[head].float(), [taps // 2] * 2).unfold(2, taps, 1)
        rows = functional.pad(rows.transpose(1, 2).flatten(2).flatten(0, 1), (0, 1), value=1)
        gram, aim = (rows.T @ rows).double(), samples.flatten().clamp(-0.99, 0.99).atanh()
        ridge = 1e-5 * gram.diagonal().mean() * torch.eye(len(gram), device=gram.device)
        solution = torch.linalg.solve(gram + ridge, (aim @ rows).double()).float()
        head.weight = solution[:-1].reshape(1, -1, taps)  # through its weight norm
        head.get_parameter("bias").copy_(solution[-1:])


class WaveformTask(VocodingTask):
    losses = ("mel", "spectral_convergence", "log_magnitude")
    modes = (None, "warm")

    def begin(self, network: Network, data: Data) -> None:
        if self.recipe.mode and isinstance(network, UpsamplingGenerator):
            rng, spec = np.random.default_rng(self.recipe.seed), self.conventions[0]
            mels = np.concatenate([self.batch(data, rng)["log_mel"] for _ in range(FITTED_BATCHES)])
            fit_lower_heads(
                network, to_preset(torch.from_numpy(mels), spec).to(self.replica.device)
            )

    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        return self.examples(data.speech, rng, self.conventions[0])

    def run(self, network: Network, batch: Batch) -> Outcome:
        spec = self.conventions[0]
        fake = waveforms(network(to_preset(batch["log_mel"], spec)))
        target = batch["samples"][:, OVERHANG:-OVERHANG]
        real = at_rates(target, len(fake))

        padded = functional.pad(torch.stack([fake[0], target]), [OVERHANG] * 2, "reflect")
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
