"""SelfRemaster's ways of learning through its channel.

basic: analysis, frozen synthesis and the channel together must give the damaged audio back.
dual: that, and analysis must undo what the channel does to unrelated clean speech.
pretraining: on simulated faults, each of analysis and the channel is given its true target.
stepwise: as basic, first for the channel alone and then for analysis alone.
"""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from timbrel.dsp.channel import LEVEL, active_rms
from timbrel.dsp.estimation import estimate_channel, spectrum_of
from timbrel.dsp.melspec import FFT, HOP
from timbrel.errors import TimbrelError
from timbrel.models.network import Network
from timbrel.models.remaster_paper import SelfRemaster
from timbrel.models.selfremaster import Analysis
from timbrel.training.data.corpus import RATE
from timbrel.training.data.sampler import Data, Sampler
from timbrel.training.losses.spectral import six_scale_distances
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.base import Batch, Outcome, stacked
from timbrel.training.tasks.restoration.restorer import LEAD_IN, RestorerTask, Take
from timbrel.training.tasks.synthesis import FrozenVocoder

EDGE = 6 * HOP  # samples at each end of a crop that lack context
STUDIED = 16  # crops from which the compact channel gets its first values


def _named(prefix: str, batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {prefix + key: rows for key, rows in batch.items()}


class RemasterTask(RestorerTask):
    modes = ("basic", "dual", "pretraining", "stepwise")

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        if not getattr(recipe.network, "channel", True):
            raise TimbrelError(f"the mode {recipe.mode!r} needs network.channel = true")
        self.replayable = False
        self.vocoder = FrozenVocoder(recipe.synthesis, self.spec)
        supervised = self.losses if recipe.mode in ("dual", "pretraining") else ()
        self.losses = ("spectrum", "log_spectrum", *supervised)

    def check(self, train: Data, on_note: Callable[[str], None]) -> None:
        if self.recipe.mode == "dual" and train.clean is None:
            raise TimbrelError("dual learning needs a corpus of clean speech as --clean")
        if self._replayed:
            super().check(train, on_note)

    def _recorded(self, sampler: Sampler, rng: Generator, frames: int) -> dict[str, np.ndarray]:
        crop = sampler.draw(rng, (frames - 1) * HOP + FFT, RATE / self.rate).samples
        crop = crop * np.float32(LEVEL / self.level_of(crop))
        return self.inputs(crop, rng, at_start=False) | {"samples": crop}

    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        settings, mode = self.recipe.data, self.recipe.mode
        batch: dict[str, np.ndarray] = {"seed": np.array(rng.integers(2**62))}
        if mode != "pretraining":
            count = settings.recorded or settings.batch
            crops = [self._recorded(data.speech, rng, settings.frames) for _ in range(count)]
            batch |= _named("recorded/", stacked(crops))
        if mode in ("dual", "pretraining"):
            takes = [self.take(data.clean or data.speech, rng) for _ in range(settings.batch)]
            faulty = [self.damaged(take, data, rng) for take in takes[: self._replayed]]
            batch |= _named("take/", stacked([take._asdict() for take in takes]))
            batch["faulty"] = np.array(faulty, np.float32).reshape(-1, len(takes[0].samples))
        return batch

    @property
    def _replayed(self) -> int:
        """How many clean crops get simulated faults, and not the channel's."""
        data = self.recipe.data
        return data.batch if self.recipe.mode == "pretraining" else round(data.replay * data.batch)

    @torch.no_grad()
    def begin(self, network: Network, data: Data) -> None:
        """A restorer that has no channel yet gets the one that its own results point to."""
        if not isinstance(network, Analysis) or network.channel is None:
            return
        if any(weight.any() for weight in network.channel.parameters()):
            return
        rng, device = np.random.default_rng(self.recipe.seed), next(network.parameters()).device
        crops = [self._recorded(data.speech, rng, self.recipe.data.frames) for _ in range(STUDIED)]
        recorded = {key: torch.from_numpy(rows).to(device) for key, rows in stacked(crops).items()}
        restored = self.vocoder(network(recorded["features"])["log_mel"] + recorded["level"])
        clean, damaged = (
            each.cpu().numpy()[:, EDGE:-EDGE].ravel() for each in (restored, recorded["samples"])
        )
        usual = self._usual(clean, data.clean, rng) if data.clean else None
        network.channel.start_as(estimate_channel(clean, damaged, usual))

    def _usual(self, restored: np.ndarray, clean: Sampler, rng: Generator) -> np.ndarray:
        """The long-term spectrum to expect of these speakers, were they recorded cleanly.

        Its detail is clean speech's, since steady peaks are the channel's; its tilt is half theirs.
        """
        speech = np.concatenate([self.take(clean, rng).samples for _ in range(8 * STUDIED)])
        usual = spectrum_of(speech * (active_rms(restored) / active_rms(speech)))
        return usual + 0.5 * gaussian_filter1d(spectrum_of(restored) - usual, 20, mode="nearest")

    def run(self, network: Network, batch: Batch) -> Outcome:
        assert isinstance(network, Analysis | SelfRemaster)
        rng = np.random.default_rng(int(batch["seed"]))
        if self.recipe.mode == "pretraining":
            pairs = self._pairs(batch, batch["faulty"], rng)
            outputs = network(pairs["features"])
            outcome = self.compared(outputs, pairs)
            speech, target = batch["take/samples"][:, LEAD_IN:], batch["faulty"][:, LEAD_IN:]
        else:
            if self.recipe.mode == "stepwise" and network.training:
                for name, weight in network.named_parameters():
                    weight.requires_grad_(name.startswith("channel") == (self.progress < 0.5))
            outputs, target = network(batch["recorded/features"]), batch["recorded/samples"]
            speech = self.vocoder(outputs["log_mel"] + batch["recorded/level"])
            outcome = Outcome({})
        again = network.degrade(speech, outputs)
        if self.recipe.mode == "dual":
            with torch.no_grad():
                clean = batch["take/samples"][self._replayed :]
                aged = network.degrade(clean, outputs, varied=True)
            pairs = self._pairs(batch, torch.cat([batch["faulty"], aged]), rng)
            outcome = self.compared(network(pairs["features"]), pairs)
        outcome.losses |= six_scale_distances(again[:, EDGE:-EDGE], target[:, EDGE:-EDGE])
        outcome.audio = {"recorded": target, "restored": speech, "degraded again": again}
        return outcome

    def _pairs(self, batch: Batch, damaged: Tensor, rng: Generator) -> Batch:
        fields = [batch[f"take/{name}"].cpu().numpy() for name in Take._fields]
        takes = map(Take._make, zip(*fields, strict=True))
        pairs = [self.pair(*each, rng) for each in zip(takes, damaged.cpu().numpy(), strict=True)]
        return {
            key: torch.from_numpy(rows).to(damaged.device) for key, rows in stacked(pairs).items()
        }
