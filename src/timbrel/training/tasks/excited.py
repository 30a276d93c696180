"""Training LightVoc's excitation head, end to end through the excitation and the projection."""

import numpy as np
from numpy.random import Generator

from timbrel.dsp import excitation
from timbrel.dsp.envelope import common_input, sharpened
from timbrel.dsp.melspec import HOP
from timbrel.models.network import Network
from timbrel.training.crops import Crops
from timbrel.training.losses import pitch_loss
from timbrel.training.spectral import envelope_distance, spectral_distance, texture_distance
from timbrel.training.synthesis import excited
from timbrel.training.tasks.task import Batch, Outcome
from timbrel.training.tasks.vocoding import VocodingTask

EDGE = 6 * HOP  # samples at each end of a crop that lack context


class ExcitedTask(VocodingTask):
    losses = ("spectrum", "fine", "envelope", "texture", "pitch", "sharpening")

    def batch(self, crops: Crops, rng: Generator) -> dict[str, np.ndarray]:
        data = self.recipe.data
        shares = np.array(list(data.presets.values()))
        preset = rng.choice(len(shares), p=shares / shares.sum())
        starts = rng.integers(excitation.NOISE_PERIOD, size=(data.batch, 1))
        return self.examples(crops, rng, self.conventions[preset]) | {
            "preset": np.array(preset),
            "position": starts + np.arange(data.frames),
            "steps": np.array(rng.choice(data.projection_steps)),
        }

    def run(self, network: Network, batch: Batch) -> Outcome:
        spec = self.conventions[int(batch["preset"])]
        outputs = network(common_input(batch["envelope"], spec))
        position = batch["position"].cpu().numpy()
        envelope = sharpened(batch["envelope"], outputs["sharpening"], spec)
        samples = excited(outputs, envelope.detach(), spec, int(batch["steps"]), position)
        made, wanted = samples[:, EDGE:-EDGE], batch["samples"][:, EDGE:-EDGE]
        gain = 1 / (wanted.std(1, keepdim=True) + 0.02)
        fake, real = made * gain, wanted * gain
        floor = batch["true_envelope"].amax((1, 2), keepdim=True) - 10
        blur = envelope.logaddexp(floor) - batch["true_envelope"].logaddexp(floor)
        losses = {
            "spectrum": spectral_distance(fake, real, 1024),
            "fine": spectral_distance(fake, real, 2048),
            "envelope": envelope_distance(fake, real),
            "texture": texture_distance(fake, real),
            "pitch": pitch_loss(outputs["pitch_logits"], batch["pitch"], spread=1.0),
            "sharpening": blur.square().mean(),
        }
        sounds = {"made": made, "recorded": wanted}
        return Outcome(losses, [0.1 * real], [0.1 * fake], sounds=sounds)
