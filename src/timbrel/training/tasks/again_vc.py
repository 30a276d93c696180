"""AGAIN-VC's self-reconstruction: say a crop again, given more speech in the same voice."""

from functools import cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from timbrel.bundle import open_bundle
from timbrel.models.again_vc import AgainSettings
from timbrel.models.cotatron.listener import Listener
from timbrel.models.network import Network
from timbrel.training.crops import Crops
from timbrel.training.disguises import as_another_speaker, disguised
from timbrel.training.envelopes import as_judged, likeness, reconstruction, transposed
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.task import Batch, Outcome, Task, stacked
from timbrel.training.utterances import utterance
from timbrel.training.weights import network_of


def wrapped(frames: np.ndarray, start: int, count: int) -> np.ndarray:
    return frames[(start + np.arange(count)) % len(frames)].astype(np.float32)


@cache
def _listener(device: torch.device) -> Listener:
    listener = network_of(open_bundle("cotatron")).aligner
    assert isinstance(listener, Listener)
    return listener.requires_grad_(False).to(device)


def misheard(made: Tensor, heard: Tensor) -> Tensor:
    """How differently the shipped Cotatron's listener names the sounds of two envelopes."""
    real = torch.ones_like(heard[..., :1])
    ours, theirs = (_listener(made.device).sounds(each, real) for each in (made, heard))
    return (theirs.exp() * (theirs - ours)).sum(2).mean()


class AgainTask(Task):
    def __init__(self, recipe: Recipe, noise: Crops | None) -> None:
        super().__init__(recipe, noise)
        self.losses = ("mel", "square", "smooth", "loudness")
        if recipe.data.self_converted:
            self.losses += ("nearness", "colour", "contour", "words")

    def _example(self, crops: Crops, rng: Generator) -> dict[str, np.ndarray]:
        data, settings = self.recipe.data, self.recipe.network
        assert isinstance(settings, AgainSettings)
        seconds = (data.frames + data.reference_frames) / 90
        clips = crops.draw_session(rng, seconds if data.reference_frames else 0)
        heard = np.concatenate(
            [utterance(*clip, self.conventions[0], settings.source_filter) for clip in clips]
        )
        start = int(rng.integers(max(1, len(heard) - data.frames)))
        wanted = wrapped(heard, start, data.frames)
        if data.reference_frames:
            start += data.frames + int(rng.integers(max(1, len(heard) - round(90 * seconds))))
            reference = wrapped(heard, start, data.reference_frames)
        else:
            reference = np.roll(wanted, data.frames // 2, axis=0)
        if not settings.source_filter:
            return {"features": wanted, "reference": reference, "wanted": wanted}
        wanted, reference = as_another_speaker([wanted, reference], rng, data.speed, data.colour_db)
        return {"features": disguised(wanted, rng), "reference": reference, "wanted": wanted}

    def batch(self, crops: Crops, rng: Generator) -> dict[str, np.ndarray]:
        return stacked([self._example(crops, rng) for _ in range(self.recipe.data.batch)])

    def run(self, network: Network, batch: Batch) -> Outcome:
        features, bands = batch["features"], self.conventions[0].bands
        wanted, losses = batch["wanted"][..., :bands], {}
        if count := round(self.recipe.data.self_converted * len(features)):
            others = batch["reference"].roll(1, 0)[:count]
            converted = network(transposed(batch["wanted"][:count], others), others)["envelope"]
            losses = likeness(converted, wanted[:count], others[..., :bands])
            if "words" in self.recipe.losses:
                losses["words"] = misheard(converted, wanted[:count])
            features = features.clone()  # no disguise is as good as the model's own conversion
            features[:count, :, :bands] = converted.detach()
        outputs = network(features, batch["reference"])
        losses |= reconstruction(outputs, wanted, torch.ones_like(wanted[..., :1]))
        real, fake = wanted[count:], outputs["envelope"][count:]
        if count:
            real, fake = torch.cat([real, wanted[:count]]), torch.cat([fake, converted])
        pictures = {"made": fake, "recorded": real}
        return Outcome(losses, [as_judged(real)], [as_judged(fake)], pictures, unpaired=count)
