"""Training LightVoc's excitation head, end to end through the excitation and the projection."""

import numpy as np
import torch
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from timbrel.dsp import excitation
from timbrel.dsp.arrays import pad
from timbrel.dsp.envelope import common_input, envelope_of_mel, sharpened
from timbrel.dsp.melspec import FFT, HOP, MelSpec
from timbrel.dsp.pitch import class_of_pitch
from timbrel.dsp.projection import Effort, project
from timbrel.dsp.stft import istft, log_mel, stft
from timbrel.training.crops import Crops
from timbrel.training.losses import pitch_loss
from timbrel.training.spectral import envelope_distance, spectral_distance, texture_distance
from timbrel.training.tasks.task import Batch, Forward, Outcome, Task, stacked

EDGE = 6 * HOP  # samples at each end of a crop that lack context


def blurred(envelope: np.ndarray, rng: Generator) -> np.ndarray:
    """Smooth (frames, bands) as a network that regresses a mel does, the high bands most."""
    smooth = gaussian_filter(envelope, rng.uniform([0.5, 0.5], [1.3, 1.8]), mode="nearest")
    share = np.linspace(rng.uniform(0, 0.6), 1.3, envelope.shape[1]).clip(max=1)
    return envelope + share * (smooth - envelope)


class VocoderTask(Task):
    losses = ("spectrum", "fine", "envelope", "texture", "pitch", "sharpening")

    def _example(self, crops: Crops, rng: Generator, spec: MelSpec) -> dict[str, np.ndarray]:
        centres = FFT // 2 + HOP * np.arange(self.recipe.data.frames)
        samples, pitch, _ = self.clean_crop(crops, rng, centres[-1] + FFT // 2, centres)
        true = envelope_of_mel(log_mel(stft(samples), spec), spec)
        return {
            "samples": samples,
            "envelope": blurred(true, rng) if rng.random() < self.recipe.data.blur else true,
            "true_envelope": true,
            "pitch": class_of_pitch(pitch),
            "position": rng.integers(excitation.NOISE_PERIOD) + np.arange(len(centres)),
        }

    def batch(self, crops: Crops, rng: Generator) -> dict[str, np.ndarray]:
        data = self.recipe.data
        shares = np.array(list(data.presets.values()))
        preset = rng.choice(len(shares), p=shares / shares.sum())
        batch = stacked([self._example(crops, rng, self.conventions[preset]) for _ in range(data.batch)])
        return batch | {"preset": np.array(preset), "steps": rng.choice(data.projection_steps)}

    def run(self, network: Forward, batch: Batch) -> Outcome:
        spec = self.conventions[int(batch["preset"])]
        outputs = network(common_input(batch["envelope"], spec))
        pitch, position = outputs["pitch"], batch["position"].long().cpu().numpy()
        phase = pad(excitation.cycles_between(pitch).cumsum(1), 1, 0) % 1
        draft = excitation.draft(pitch, phase, outputs["controls"], position)
        envelope = sharpened(batch["envelope"], outputs["sharpening"], spec)
        samples = istft(project(draft, envelope.detach(), spec, Effort(int(batch["steps"]), 65)))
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
            "sharpening": blur.abs().mean(),
        }
        sounds = {"made": made, "recorded": wanted}
        return Outcome(losses, [0.1 * real], [0.1 * fake], sounds=sounds)
