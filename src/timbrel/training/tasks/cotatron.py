"""Cotatron's two stages, and the adding of voices to a trained model."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from timbrel.dsp.melspec import HOP
from timbrel.errors import TimbrelError
from timbrel.models.cotatron.network import Cotatron
from timbrel.models.cotatron.settings import CotatronSettings
from timbrel.models.network import Network
from timbrel.models.sequences import sounding
from timbrel.text.alignment import best_path
from timbrel.text.symbols import BETWEEN, PAD, sequence, words
from timbrel.training.corpus import RATE, Clip, Corpus
from timbrel.training.crops import Crops
from timbrel.training.disguises import disguised
from timbrel.training.envelopes import as_judged, likeness, reconstruction, transposed
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.task import Batch, Outcome, Task
from timbrel.training.utterances import utterance
from timbrel.training.voices import voice_of

CHOICE = 4  # a batch is the clips of like length among this many times as many
GUIDED = 0.25  # the share of the aligner's run over which the guide fades


def _padded(items: list[np.ndarray], mode: str = "constant") -> np.ndarray:
    most = max(map(len, items))
    margins = [[(0, most - len(each))] + [(0, 0)] * (each.ndim - 1) for each in items]
    return np.stack([np.pad(*pair, mode) for pair in zip(items, margins, strict=True)])  # type: ignore[call-overload]


def _guide(speech: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    """(steps, symbols) log scores of even speech, with the pauses where the audio is quiet."""
    between = BETWEEN[symbols]
    elapsed, written = speech.cumsum() / speech.sum(), (~between).cumsum() / (~between).sum()
    quiet = np.where(between, 1 - speech[:, None], speech[:, None])
    return 2 * np.log(quiet.clip(0.05, 1)) - 60 * (elapsed[:, None] - written) ** 2


class CotatronTask(Task):
    modes = ("aligner", "decoder", "voices")

    def __init__(self, recipe: Recipe, noise: Crops | None) -> None:
        super().__init__(recipe, noise)
        assert isinstance(recipe.network, CotatronSettings)
        self.settings = recipe.network
        self.attends = self.settings.aligner.kind == "tacotron"
        self.losses = ("mel", "square", "smooth", "loudness")
        if recipe.data.self_converted:
            self.losses += ("nearness", "colour", "contour")
        if recipe.mode == "aligner":
            self.losses = ("before", "after", "speaker", "guide") if self.attends else ("sounds",)

    def _takes(self, clip: Clip) -> bool:
        frames = clip.length / RATE * self.rate / HOP
        if not clip.text or frames > self.recipe.data.frames:
            return False
        return 2 < len(sequence(words(clip.text, lambda: True))) < 0.7 * frames / self.settings.fold

    def usable(self, clips: list[tuple[Corpus, Clip]]) -> list[tuple[Corpus, Clip]]:
        if taken := [each for each in clips if self._takes(each[1])]:
            return taken
        seconds = self.recipe.data.frames * HOP / self.rate
        raise TimbrelError(f"Cotatron needs clips of under {seconds:.0f} s, with transcripts")

    def prepare(self, network: Network) -> None:
        assert isinstance(network, Cotatron)
        if self.recipe.mode == "voices":
            network.eval()
            for name, weight in network.named_parameters():
                weight.requires_grad_(name.startswith(network.BY_VOICE))
        if self.recipe.mode != "aligner":
            for part in [network.aligner, *([network.text_encoder] if self.attends else [])]:
                part.eval().requires_grad_(False)

    def batch(self, crops: Crops, rng: Generator) -> dict[str, np.ndarray]:
        data, apart = self.recipe.data, self.settings.source_filter
        drawn = [crops.draw_session(rng, 0)[0] for _ in range(CHOICE * data.batch)]
        drawn = sorted(drawn, key=lambda each: each[1].length)[rng.integers(CHOICE) * data.batch :]
        drawn = drawn[: data.batch]
        heard = [utterance(*each, self.conventions[0], apart).astype("f4") for each in drawn]
        heard = [each[: len(each) // 2 * 2] for each in heard]
        texts = [words(clip.text or "", lambda: rng.random() < data.spelt) for _, clip in drawn]
        voices = list(self.settings.voices)
        return {
            "wanted": _padded(heard, "edge"),
            "features": _padded(
                [disguised(each, rng) if apart else each for each in heard], "edge"
            ),
            "real": _padded([np.ones((len(each), 1), np.float32) for each in heard]),
            "symbols": _padded([sequence(each) for each in texts]),
            "voice": np.array([voices.index(voice_of(clip)) for _, clip in drawn]),
        }

    def _alignment(self, scores: Tensor, batch: Batch, guidance: float = 0) -> Tensor:
        """(batch, steps, symbols): 1 along each item's best path."""
        fold = self.settings.fold
        speech = sounding(batch["wanted"][..., : self.conventions[0].bands])[:, ::fold, 0]
        alignment = np.zeros(scores.shape, np.float32)
        for item, symbols in enumerate(batch["symbols"].cpu().numpy()):
            steps, symbols = int(batch["real"][item].sum()) // fold, symbols[symbols != PAD]
            rows = scores[item, :steps, : len(symbols)].detach().cpu().numpy()
            if guidance:
                rows = rows + guidance * _guide(speech[item, :steps].cpu().numpy(), symbols)
            alignment[item, range(steps), best_path(rows, symbols)] = 1
        return torch.from_numpy(alignment).to(scores.device)

    def run(self, network: Network, batch: Batch) -> Outcome:
        assert isinstance(network, Cotatron)
        if self.recipe.mode == "aligner":
            return self._learn_to_align(network, batch)
        wanted, real = batch["wanted"][..., : network.bands], batch["real"]
        with torch.no_grad():
            scores = network.align(batch["wanted"], batch["symbols"], real)["scores"]
        alignment = scores.exp() * real if self.attends else self._alignment(scores, batch)
        outputs = network(batch["features"], batch["symbols"], alignment, batch["voice"])
        losses, shortest = reconstruction(outputs, wanted, real), int(real.sum(1).min())
        true, made = wanted[:, :shortest], outputs["envelope"][:, :shortest]
        if count := round(self.recipe.data.self_converted * len(wanted)):
            others, voices = (batch[name].roll(1, 0)[:count] for name in ("wanted", "voice"))
            features = transposed(batch["features"][:count], others)
            converted = network(features, batch["symbols"][:count], alignment[:count], voices)
            converted = converted["envelope"][:, :shortest]
            losses |= likeness(converted, true[:count], others[..., : network.bands])
            true, made = torch.cat([true, true[:count]]), torch.cat([made, converted])
        pictures = {"made": made, "recorded": true}
        return Outcome(losses, [as_judged(true)], [as_judged(made)], pictures, unpaired=count)

    def _learn_to_align(self, network: Cotatron, batch: Batch) -> Outcome:
        wanted, real, symbols = (
            batch["wanted"][..., : network.bands],
            batch["real"],
            batch["symbols"],
        )
        outputs = network.align(batch["features"], symbols, real)
        if not self.attends:
            guidance = max(0, 1 - self.progress / GUIDED)
            alignment = self._alignment(outputs["scores"], batch, guidance)
            return Outcome({"sounds": -(alignment * outputs["sounds"]).sum() / alignment.sum()})
        said = (symbols != PAD).cumsum(1) / (symbols != PAD).sum(1, keepdim=True)
        astray = (real.cumsum(1) / real.sum(1, keepdim=True) - said[:, None]) ** 2
        errors = {name: (outputs[name] - wanted).square().mean(2) for name in ("before", "after")}
        errors["guide"] = (outputs["scores"].exp() * (1 - (-12.5 * astray).exp())).sum(2)
        losses = {name: (each * real[..., 0]).sum() / real.sum() for name, each in errors.items()}
        losses["speaker"] = functional.cross_entropy(outputs["speaker"], batch["voice"])
        return Outcome(losses, envelopes={"made": outputs["after"], "recorded": wanted})
