"""Training LightVoc's excitation head, end to end through the excitation and the projection."""

import numpy as np
from numpy.random import Generator
from torch import Tensor

from timbrel.dsp import excitation
from timbrel.dsp.logmel import common_input, sharpened
from timbrel.dsp.melspec import MelSpec
from timbrel.models.network import Network
from timbrel.training.data.sampler import Data
from timbrel.training.losses.pitch import pitch_loss
from timbrel.training.losses.spectral import envelope_distance, spectral_distance, texture_distance
from timbrel.training.tasks.base import Batch, Outcome
from timbrel.training.tasks.synthesis import excited
from timbrel.training.tasks.vocoding.vocoding import VocodingTask

EDGE = 6  # frames at each end of a crop that lack context


def shared_losses(outputs: dict[str, Tensor], batch: Batch, spec: MelSpec) -> dict[str, Tensor]:
    """Those that need no audio to be made."""
    log_mel, true = sharpened(batch["log_mel"], outputs["sharpening"], spec), batch["true_log_mel"]
    floor = true.amax((1, 2), keepdim=True) - 10
    return {
        "pitch": pitch_loss(outputs["pitch_logits"], batch["pitch"], spread=1.0),
        "sharpening": (log_mel.logaddexp(floor) - true.logaddexp(floor)).square().mean(),
    }


class ExcitedTask(VocodingTask):
    losses: tuple[str, ...] = ("spectrum", "fine", "envelope", "texture", "pitch", "sharpening")

    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        settings = self.recipe.data
        shares = np.array(list(settings.presets.values()))
        preset = rng.choice(len(shares), p=shares / shares.sum())
        starts = rng.integers(excitation.NOISE_PERIOD, size=(settings.batch, 1))
        return self.examples(data.speech, rng, self.conventions[preset]) | {
            "preset": np.array(preset),
            "position": starts + np.arange(settings.frames),
            "steps": np.array(rng.choice(settings.projection_steps)),
        }

    def run(self, network: Network, batch: Batch) -> Outcome:
        spec = self.conventions[int(batch["preset"])]
        outputs = network(common_input(batch["log_mel"], spec))
        log_mel = sharpened(batch["log_mel"], outputs["sharpening"], spec)
        samples = excited(outputs, log_mel.detach(), spec, int(batch["steps"]), batch["position"])
        inner = slice(EDGE * spec.hop, -EDGE * spec.hop)
        pred, target = samples[:, inner], batch["samples"][:, inner]
        gain = 1 / (target.std(1, keepdim=True) + 0.02)
        fake, real = pred * gain, target * gain
        losses = shared_losses(outputs, batch, spec) | {
            "spectrum": spectral_distance(fake, real, 1024),
            "fine": spectral_distance(fake, real, 2048),
            "envelope": envelope_distance(fake, real),
            "texture": texture_distance(fake, real),
        }
        audio = {"pred": pred, "recorded": target}
        return Outcome(losses, [0.1 * real], [0.1 * fake], audio=audio)
