"""The examples that every vocoder learns from."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from timbrel.dsp.envelope import envelope_of_mel
from timbrel.dsp.melspec import FFT, HOP, MelSpec
from timbrel.dsp.pitch import class_of_pitch
from timbrel.dsp.stft import log_mel, stft
from timbrel.training.crops import Crops
from timbrel.training.tasks.task import Task, stacked


def blurred(envelope: np.ndarray, rng: Generator) -> np.ndarray:
    """Smooth (frames, bands) as a network that regresses a mel does, the high bands most."""
    smooth = gaussian_filter(envelope, rng.uniform([0.5, 0.5], [1.3, 1.8]), mode="nearest")
    share = np.linspace(rng.uniform(0, 0.6), 1.3, envelope.shape[1]).clip(max=1)
    return envelope + share * (smooth - envelope)


class VocodingTask(Task):
    def examples(self, crops: Crops, rng: Generator, spec: MelSpec) -> dict[str, np.ndarray]:
        """`samples`, and the `envelope` to make them from, which may not be their true one."""
        return stacked([self._example(crops, rng, spec) for _ in range(self.recipe.data.batch)])

    def _example(self, crops: Crops, rng: Generator, spec: MelSpec) -> dict[str, np.ndarray]:
        data = self.recipe.data
        if crops.convention:
            crop, given = crops.draw_pair(rng, data.frames)
        else:
            centres = FFT // 2 + HOP * np.arange(data.frames)
            crop, given = self.clean_crop(crops, rng, centres[-1] + FFT // 2, centres), None
        true = envelope_of_mel(log_mel(stft(crop.samples), spec), spec)
        if given is None:
            given = blurred(true, rng) if rng.random() < data.blur else true
        return {
            "samples": crop.samples,
            "envelope": given,
            "true_envelope": true,
            "pitch": class_of_pitch(crop.pitch),
        }
