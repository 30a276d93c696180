"""The vocoders' generators, discriminators and losses, for a training loop of your own.

A mel is (batch, bands, frames). Audio is (batch, samples) or (batch, 1, samples).
"""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from timbrel.bundle import open_bundle
from timbrel.documents import Settings, validate
from timbrel.dsp.conventions import Preset, mel_spec
from timbrel.dsp.logmel import from_preset, preset_mel, to_preset
from timbrel.dsp.melspec import MelSpec
from timbrel.errors import TimbrelError
from timbrel.files import PathLike
from timbrel.models.discriminators import Discriminators, DiscriminatorSettings
from timbrel.models.discriminators.stack import waveforms_of
from timbrel.models.kinds import build_network
from timbrel.models.network import Network
from timbrel.models.pqmf import at_rates
from timbrel.runtime.vocoding.synthesis import MARGIN
from timbrel.training.checkpoints.weights import network_of
from timbrel.training.losses.adversarial import discriminator_loss, feature_matching, generator_loss
from timbrel.training.recipe import load_recipe
from timbrel.training.tasks.synthesis import vocoded, waveforms

__all__ = [
    "Generator",
    "MelLoss",
    "MelSpectrogram",
    "discriminator_loss",
    "discriminators",
    "feature_matching",
    "generator_loss",
]


class MelSpectrogram(nn.Module):
    """Audio at the convention's rate -> its mel, as `timbrel.mel` gives it."""

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self.spec = mel_spec(preset)

    def forward(self, audio: Tensor) -> Tensor:
        (samples,), spec = waveforms_of(audio), self.spec
        return preset_mel(functional.pad(samples, (spec.pad, spec.end_pad), "reflect"), spec).mT


class MelLoss(nn.Module):
    """HiFi-GAN's: the mean absolute difference of log-mels that span the whole band."""

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self.mel = MelSpectrogram(mel_spec(preset).whole_band())

    def forward(self, pred: Tensor, target: Tensor) -> Tensor:
        return functional.l1_loss(self.mel(pred), self.mel(target))


class Generator(nn.Module):
    """A mel -> (batch, samples), as `timbrel.Vocoder` gives them."""

    def __init__(self, network: Network, spec: MelSpec, within: MelSpec, steps: int = 0) -> None:
        super().__init__()
        self.network, self.spec, self._within, self._steps = network, spec, within, steps

    @classmethod
    def from_recipe(cls, recipe: PathLike) -> Self:
        """With random weights, in the recipe's first convention."""
        if not (settings := load_recipe(str(recipe))).vocodes:
            raise TimbrelError(f"the recipe {str(recipe)!r} is not a vocoder's")
        spec = settings.conventions[0]
        return cls(build_network(settings.network, spec), spec, spec)

    @classmethod
    def from_model(cls, model: PathLike, preset: Preset | None = None, steps: int = 0) -> Self:
        """`steps` are those of the excitation head's projection."""
        bundle = open_bundle(model, "vocoder")
        spec = bundle.convention(preset)
        return cls(network_of(bundle), spec, bundle.convention_within(spec), steps)

    def _log_mel(self, mel: Tensor) -> Tensor:
        if mel.ndim != 3 or mel.shape[1] != self.spec.bands:
            wanted = f"(batch, {self.spec.bands}, frames)"
            raise TimbrelError(f"a mel must be {wanted}, not {tuple(mel.shape)}")
        return from_preset(mel.mT, self.spec)

    def forward(self, mel: Tensor) -> Tensor:
        log_mel, spec = self._log_mel(mel), self.spec
        frames = log_mel.shape[1]
        held = (torch.arange(frames + 2 * MARGIN, device=mel.device) - MARGIN).clamp(0, frames - 1)
        span = vocoded(self.network, log_mel[:, held], self._within, self._steps, sharpen=True)
        first = spec.size // 2 + MARGIN * spec.hop - spec.centre
        return span[:, first + torch.arange(spec.sample_count(frames), device=mel.device)]

    def pair(self, mel: Tensor, audio: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """The generated and the real audio as discriminators take them, the full rate first.

        Avocodo's have a half and a quarter of the rate too.
        """
        if "samples" in self.network.exported and self.spec.centre:
            fake = waveforms(self.network(to_preset(self._log_mel(mel), self._within, True)))
        else:
            fake = [self(mel)]
        return fake, at_rates(waveforms_of(audio)[0][:, : fake[0].shape[1]], len(fake))


class _Chosen(Settings):
    discriminators: list[DiscriminatorSettings]


def discriminators(*kinds: str | dict[str, Any]) -> Discriminators:
    """Each is a kind, such as "combd", or its settings as a recipe has them."""
    tables = [{"kind": each} if isinstance(each, str) else each for each in kinds]
    return Discriminators(validate({"discriminators": tables}, _Chosen, "Timbrel").discriminators)
