"""SelfRemaster's supervised pre-training: undo simulated faults."""

from importlib.util import find_spec

import numpy as np
import torch
from numpy.random import Generator

from timbrel.degradations import filters, noises
from timbrel.degradations.chain import Noise, degrade
from timbrel.dsp.envelope import NATIVE, TINY, averaging, envelope_of_spectrum
from timbrel.dsp.level import NOMINAL, LevelFollower, typical_level
from timbrel.dsp.melspec import BINS, FFT, HOP
from timbrel.dsp.peaks import peak_shape
from timbrel.dsp.pitch import class_of_pitch
from timbrel.dsp.stft import stft
from timbrel.errors import TimbrelError
from timbrel.training.corpus import RATE
from timbrel.training.crops import Crops
from timbrel.training.losses import pitch_loss
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.task import Batch, Forward, Outcome, Task, stacked

LEAD_IN = 24 * HOP  # speech before the crop, whose echoes reach into it
INAUDIBLE = np.log(0.004)  # errors under this envelope, 54 dB below the speech, do not count
CORPUS_RMS = 0.08  # about that of speech in a corpus clip
NOISE_ONLY = 0.015  # the share of examples with no speech
AT_START = 0.3  # the share that open a recording, whose level is not yet known


def sounding_rms(samples: np.ndarray) -> float:
    """The RMS of the parts that are not pauses."""
    frames = samples.reshape(-1, HOP).std(axis=1) + 1e-9
    return float(np.average(frames, weights=frames))


def coherence(clean: np.ndarray, damaged: np.ndarray) -> np.ndarray:
    """(frames, bands): the share of the damaged spectrum that is the clean one, merely scaled."""

    def pooled(values: np.ndarray) -> np.ndarray:
        bands = np.pad(averaging(NATIVE)(values), ((2, 2), (0, 0)))
        return 0.5 * (bands[:-4] + bands[4:]) + bands[1:-3] + bands[2:-2] + bands[3:-1]

    shared = pooled(clean.real * damaged.real + clean.imag * damaged.imag).clip(min=0)
    return (shared / (np.sqrt(pooled(abs(clean) ** 2) * pooled(abs(damaged) ** 2)) + TINY)) ** 2


class RestorerTask(Task):
    losses = ("log", "loudness", "gross", "excess", "coherence", "pitch")

    def __init__(self, recipe: Recipe, noise: Crops | None) -> None:
        super().__init__(recipe, noise)
        if recipe.data.faults.codec and not find_spec("av"):
            raise TimbrelError("simulating codecs needs PyAV; or set data.faults.codec = 0")

    def _ambiences(self, crops: Crops) -> list[Noise]:
        def babble(length: int, rate: int, rng: Generator) -> np.ndarray:
            talk = [crops.draw(rng, length).samples for _ in range(rng.integers(3, 7))]
            crowd = sum(talk) + sum(np.roll(voice, rng.integers(length))[::-1] for voice in talk)
            return filters.colour(filters.reverberate(np.asarray(crowd), rate, rng), rate, rng, 4)

        def recorded(length: int, rate: int, rng: Generator) -> np.ndarray:
            assert self.noise is not None
            sound = self.noise.draw(rng, length, filters.log_uniform(rng, 0.5, 1.4)).samples
            bed = noises.hiss(length, rate, rng)
            bed *= filters.log_uniform(rng, 1e-3, 0.7) * filters.rms(sound) / filters.rms(bed)
            return filters.colour(sound, rate, rng, 5) + bed

        return [noises.hiss, babble, *([recorded] * 2 if self.noise else [])]

    def _example(self, crops: Crops, rng: Generator) -> dict[str, np.ndarray]:
        frames = self.recipe.data.frames
        centres = LEAD_IN + FFT // 2 + HOP * np.arange(frames)
        clean, pitch, bandwidth = self.clean_crop(crops, rng, centres[-1] + FFT // 2, centres)
        at_start = rng.random() < AT_START
        if at_start and rng.random() < 0.6:  # recordings mostly open with a pause
            onset = LEAD_IN + int(rng.integers(RATE))
            clean = clean * ((np.arange(len(clean), dtype="f4") - onset) / (2 * HOP)).clip(0, 1)
            pitch = pitch * (centres > onset)
        level = max(sounding_rms(clean), CORPUS_RMS / 3)
        if rng.random() < NOISE_ONLY:
            clean, pitch = clean * 0, pitch * 0
        damaged = degrade(clean, RATE, rng, self.recipe.data.faults, level, self._ambiences(crops))
        peaks = peak_shape(damaged[LEAD_IN:])
        clean, damaged = (stft(signal[LEAD_IN:] * (0.1 / level)) for signal in (clean, damaged))
        heard = envelope_of_spectrum(damaged)
        earlier = max(typical_level(heard), NOMINAL - 1) + rng.triangular(-0.7, -0.1, 2.2)
        follower = LevelFollower(earlier, 0 if at_start else filters.log_uniform(rng, 30, 1000))
        return {
            "clean": envelope_of_spectrum(clean),
            "damaged": heard,
            "level": follower(heard),
            "peaks": peaks,
            "coherence": coherence(clean, damaged),
            "pitch": class_of_pitch(pitch),
            "recorded": NATIVE.centre_bins() < 0.98 * bandwidth * BINS,
        }

    def batch(self, crops: Crops, rng: Generator) -> dict[str, np.ndarray]:
        return stacked([self._example(crops, rng) for _ in range(self.recipe.data.batch)])

    def run(self, network: Forward, batch: Batch) -> Outcome:
        heard = [batch["damaged"] - batch["level"], batch["peaks"], batch["level"]]
        outputs = network(torch.cat(heard, dim=2))
        floor = batch["clean"].new_tensor(INAUDIBLE)
        # Above a target's own bandwidth nothing is known, and the model must not learn to cut.
        recorded = batch["recorded"][:, None]
        real, fake = (
            torch.lerp(floor, torch.logaddexp(envelope, floor), recorded)
            for envelope in (batch["clean"], outputs["envelope"] + batch["level"])
        )
        audible = ((real - floor) / 3).clamp(max=1)
        surplus = (0.4 * fake).exp() - (0.4 * real).exp()
        losses = {
            "log": (fake - real).abs().mean(),
            "loudness": surplus.abs().mean(),
            "gross": surplus.square().mean(),
            "excess": surplus.relu().square().mean(),  # a sound added is worse than one left faint
            "coherence": (audible * (outputs["coherence"] - batch["coherence"]) ** 2).mean(),
            "pitch": pitch_loss(outputs["pitch_logits"], batch["pitch"], spread=1.5),
        }
        envelopes = {"damaged": batch["damaged"], "restored": fake, "clean": real}
        return Outcome(losses, [(real + 2) / 2], [(fake + 2) / 2], envelopes)
