"""SelfRemaster's supervised pre-training: undo simulated faults."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from timbrel.degradations import filters
from timbrel.degradations.codecs import has_codecs
from timbrel.dsp.cepstra import mel_cepstra
from timbrel.dsp.channel import LEVEL, active_rms
from timbrel.dsp.estimation import WHITE
from timbrel.dsp.level import NOMINAL, LevelFollower, frame_levels, typical_of
from timbrel.dsp.logmel import TINY, averaging, common_input, to_log_mel
from timbrel.dsp.melspec import BINS, FFT, HOP, MelSpec
from timbrel.dsp.peaks import peak_shape
from timbrel.dsp.pitch import class_of_pitch
from timbrel.dsp.stft import stft
from timbrel.dsp.voice import harmonic_spans, mean_over
from timbrel.models.network import Network
from timbrel.models.remaster_paper import ORDER
from timbrel.models.sequences import CENTRE
from timbrel.runtime.conversion.features import MIDDLE_PITCH
from timbrel.runtime.restoration.features import INAUDIBLE, restorer_features, with_source
from timbrel.training.data.sampler import Data, Sampler
from timbrel.training.losses.phones import phone_kl
from timbrel.training.losses.pitch import pitch_loss
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.analysis import run_vocoder
from timbrel.training.tasks.base import Batch, Outcome, Task, stacked
from timbrel.training.tasks.restoration import damage, talk
from timbrel.training.tasks.restoration.drying import drying_gains
from timbrel.training.tasks.restoration.leading_silence import with_leading_silence

LEAD_IN = 24 * HOP  # speech before the crop, whose echoes reach into it
CORPUS_RMS = 0.08  # about that of speech in a corpus clip
AT_START = 0.2  # the share of examples that open a stream, whose level is not yet known
LOST = 1.5  # nepers by which a band that a crop has lost is, on average, under the clean one


class Take(NamedTuple):
    """Clean speech at the channel's level, with its labels."""

    samples: np.ndarray  # from LEAD_IN before the first frame
    pitch: np.ndarray  # (frames,)
    bandwidth: float
    at_start: bool


def coherence(clean: np.ndarray, damaged: np.ndarray, spec: MelSpec) -> np.ndarray:
    """(frames, bands): the share of the damaged spectrum that is the clean one, merely scaled."""

    def pooled(values: np.ndarray) -> np.ndarray:
        bands = np.pad(averaging(spec)(values), ((2, 2), (0, 0)))
        return 0.5 * (bands[:-4] + bands[4:]) + bands[1:-3] + bands[2:-2] + bands[3:-1]

    shared = pooled(clean.real * damaged.real + clean.imag * damaged.imag).clip(min=0)
    return (shared / (np.sqrt(pooled(abs(clean) ** 2) * pooled(abs(damaged) ** 2)) + TINY)) ** 2


def audible(log_mel: Tensor, recorded: Tensor) -> Tensor:
    """(batch, frames, bands) over a floor, and at the floor in bands that were not recorded.

    Above a target's own bandwidth nothing is known, and the model must not learn to cut.
    """
    floor = log_mel.new_full((), INAUDIBLE)
    return torch.lerp(floor, torch.logaddexp(log_mel, floor), recorded[:, None])


class RestorerTask(Task):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.spec = self.conventions[0]
        self.source_filter = getattr(recipe.network, "source_filter", False)
        own = ("coherence", "pitch", "phone_kl") if recipe.network.kind == "selfremaster" else ()
        self.losses = ("log", "loudness", "gross", "excess", "dull", "speech", *own)
        self.replayable = bool(own)

    def check(self, train: Data, on_note: Callable[[str], None]) -> None:
        if self.recipe.data.faults.codec and not has_codecs():
            on_note("PyAV is missing, so a quantised spectrum stands in for the codecs")

    @staticmethod
    def level_of(crop: np.ndarray) -> float:
        return max(active_rms(crop), CORPUS_RMS / 3)

    def take(self, sampler: Sampler, rng: Generator) -> Take:
        centres = LEAD_IN + FFT // 2 + HOP * np.arange(self.recipe.data.frames)
        draw = partial(self.clean_crop, sampler, rng, centres[-1] + FFT // 2, centres)
        settings, crop = self.recipe.data, draw()
        if settings.overlap and rng.random() < settings.overlap:
            crop = talk.overlapped(crop, draw(), rng)
        clean, pitch, bandwidth = crop
        if settings.whisper and rng.random() < settings.whisper:
            clean, pitch = talk.whispered(clean, self.rate, rng), 0 * pitch
        at_start = rng.random() < AT_START
        if at_start and rng.random() < settings.leading_silence:
            onset = min(LEAD_IN + int(rng.integers(self.rate)), len(clean))
            clean = with_leading_silence(clean, onset, self.level_of(clean), self.rate, rng)
            pitch = pitch * (centres > onset)
        speaks = rng.random() >= settings.noise_only
        return Take(
            clean * (speaks * LEVEL / self.level_of(clean)), pitch * speaks, bandwidth, at_start
        )

    def damaged(self, take: Take, data: Data, rng: Generator) -> np.ndarray:
        return damage.damaged(take.samples, self.rate, data, self.recipe.data, rng)

    def inputs(self, samples: np.ndarray, rng: Generator, at_start: bool) -> dict[str, np.ndarray]:
        """The network's `features`, and the `level` that was taken from them."""
        source = to_log_mel(stft(samples), self.spec)
        levels = frame_levels(source)
        earlier = max(typical_of(levels), NOMINAL - 1) + rng.triangular(-0.7, -0.1, 2.2)
        heard = 0 if at_start else filters.log_uniform(rng, 30, 1000)
        level = LevelFollower(earlier, heard)(levels)
        features = restorer_features(source, peak_shape(samples), level)
        if self.source_filter:
            found = run_vocoder({"features": common_input(source, self.spec)})
            features = with_source(features, found)
        return {"features": features, "level": level}

    def bands_under(self, bandwidth: float) -> np.ndarray:
        return self.spec.centre_bins() < 0.98 * bandwidth * BINS

    def target(self, take: Take) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray | float]:
        """The `clean` log-mel and which bands were `recorded`; the spectrum; the share wanted."""
        spectrum = stft(take.samples[LEAD_IN:])
        clean = to_log_mel(spectrum, self.spec)
        wanted = drying_gains(clean) if self.recipe.data.dry else 1.0
        recorded = self.bands_under(take.bandwidth)
        return {"clean": clean + np.log(wanted), "recorded": recorded}, spectrum, wanted

    def pair(self, take: Take, damaged: np.ndarray, rng: Generator) -> dict[str, np.ndarray]:
        clean, damaged = take.samples[LEAD_IN:], damaged[LEAD_IN:]
        pair, spectrum, wanted = self.target(take)
        pair |= self.inputs(damaged, rng, take.at_start) | {
            "coherence": wanted * coherence(spectrum, stft(damaged), self.spec),
            "pitch": class_of_pitch(take.pitch),
        }
        if "phone_kl" in self.recipe.losses:
            pair["spans"] = harmonic_spans(np.where(take.pitch > 0, take.pitch, MIDDLE_PITCH))
        if self.source_filter:
            from timbrel.world import power_envelope  # only this variant needs WORLD

            hz = take.pitch.astype(np.float64) * self.rate
            power = power_envelope(clean[FFT // 2 :], self.rate, hz, HOP / self.rate)
            pair["cepstra"] = mel_cepstra(power * WHITE + np.exp(2 * INAUDIBLE), ORDER)
            pair["cepstra"][:, :1] -= pair["level"] + CENTRE
        return pair

    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        takes = (self.take(data.speech, rng) for _ in range(self.recipe.data.batch))
        return stacked([self.pair(take, self.damaged(take, data, rng), rng) for take in takes])

    def run(self, network: Network, batch: Batch) -> Outcome:
        return self.compared(network(batch["features"]), batch)

    def compared(self, outputs: dict[str, Tensor], batch: Batch) -> Outcome:
        real, fake = (
            audible(log_mel, batch["recorded"])
            for log_mel in (batch["clean"], outputs["log_mel"] + batch["level"])
        )
        surplus = (0.4 * fake).exp() - (0.4 * real).exp()
        damaged = batch["features"][..., : self.spec.bands] + batch["level"]
        lost = (real - damaged).mean(1, keepdim=True) > LOST
        losses = {
            "log": (fake - real).abs().mean(),
            "loudness": surplus.abs().mean(),
            "gross": surplus.square().mean(),
            "excess": surplus.relu().square().mean(),  # a sound added is worse than one left faint
            "dull": (lost * (real - fake).relu()).mean(),  # that caution mutes guessed sibilants
            "speech": (fake - real).square().mean(),
        }
        if self.source_filter:
            losses["speech"] = (outputs["speech"] - batch["cepstra"]).square().mean()
        if "pitch_logits" in outputs:
            weights = ((real - INAUDIBLE) / 3).clamp(max=1)
            losses["coherence"] = (
                weights * (outputs["coherence"] - batch["coherence"]) ** 2
            ).mean()
            losses["pitch"] = pitch_loss(outputs["pitch_logits"], batch["pitch"], spread=1.5)
        if "phone_kl" in self.recipe.losses:
            spans = batch["spans"].flatten(0, 1)
            envelopes = (mean_over(x.flatten(0, 1), spans).float().view_as(x) for x in (fake, real))
            losses["phone_kl"] = phone_kl(*envelopes)
        log_mels = {"damaged": damaged, "restored": fake, "clean": real}
        return Outcome(losses, [(real + 2) / 2], [(fake + 2) / 2], log_mels)
