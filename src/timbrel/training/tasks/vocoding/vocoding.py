"""The examples that every vocoder learns from."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from timbrel.degradations.chain import at_level
from timbrel.degradations.filters import highpass, rms
from timbrel.degradations.noises import hum
from timbrel.dsp.logmel import from_preset, heard_rate, preset_mel
from timbrel.dsp.melspec import MelSpec
from timbrel.dsp.pitch import class_of_pitch
from timbrel.training.data.sampler import Crop, Sampler
from timbrel.training.tasks.base import Task, stacked
from timbrel.training.tasks.restoration.talk import whispered


def blurred(log_mel: np.ndarray, rng: Generator) -> np.ndarray:
    """Smooth (frames, bands) as a network that regresses a mel does, the high bands most."""
    smooth = gaussian_filter(log_mel, rng.uniform([0.5, 0.5], [1.3, 1.8]), mode="nearest")
    share = np.linspace(rng.uniform(0, 0.6), 1.3, log_mel.shape[1]).clip(max=1)
    return log_mel + share * (smooth - log_mel)


def with_false_bass(samples: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """The lowest tone is then not the pitch: it is hum, or the first harmonics are cut off."""
    if rng.random() < 0.3:
        return highpass(samples, rate, rng)
    return samples + at_level(hum(len(samples), rate, rng), rms(samples), rng.uniform(-35, -6))


class VocodingTask(Task):
    def examples(self, sampler: Sampler, rng: Generator, spec: MelSpec) -> dict[str, np.ndarray]:
        """`samples`, and the `log_mel` to make them from, which may not be their true one."""
        return stacked([self._example(sampler, rng, spec) for _ in range(self.recipe.data.batch)])

    def _example(self, sampler: Sampler, rng: Generator, spec: MelSpec) -> dict[str, np.ndarray]:
        data = self.recipe.data
        if sampler.convention:
            crop, given = sampler.draw_pair(rng, data.frames)
        else:
            centres = spec.size // 2 + spec.hop * np.arange(data.frames)
            length = centres[-1] + spec.size // 2
            crop, given = self.clean_crop(sampler, rng, length, centres, spec.rate), None
            if data.whisper and rng.random() < data.whisper:
                crop = Crop(whispered(crop.samples, spec.rate, rng), 0 * crop.pitch, crop.bandwidth)
            if data.false_bass and rng.random() < data.false_bass:
                crop = crop._replace(samples=with_false_bass(crop.samples, spec.rate, rng))
        first = spec.fft + (spec.size - spec.fft) // 2  # where the convention's own frames start
        span = np.pad(crop.samples, spec.fft)[first:][: (data.frames - 1) * spec.hop + spec.fft]
        true = from_preset(preset_mel(span, spec), spec)
        if given is None:
            given = blurred(true, rng) if rng.random() < data.blur else true
        return {
            "samples": crop.samples,
            "log_mel": given,
            "true_log_mel": true,
            "pitch": class_of_pitch(crop.pitch * (spec.rate / heard_rate(spec))),
        }
