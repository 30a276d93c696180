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


def _alike(crops: Crops, rng: Generator, count: int) -> list[tuple[Corpus, Clip]]:
    drawn = [crops.draw_session(rng, 0)[0] for _ in range(CHOICE * count)]
    return sorted(drawn, key=lambda each: each[1].length)[rng.integers(CHOICE) * count :][:count]


def _guide(speech: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    """(steps, symbols) log scores of even speech, with the pauses where the audio is quiet."""
    between = BETWEEN[symbols]
    elapsed, written = speech.cumsum() / speech.sum(), (~between).cumsum() / (~between).sum()
    quiet = np.where(between, 1 - speech[:, None], speech[:, None])
    return 2 * np.log(quiet.clip(0.05, 1)) - 60 * (elapsed[:, None] - written) ** 2


class CotatronTask(Task):
    modes = ("aligner", "decoder", "voices")

    def __init__(self, recipe: Recipe, noise: Crops | None, strangers: Crops | None) -> None:
        super().__init__(recipe, noise)
        assert isinstance(recipe.network, CotatronSettings)
        self.settings = recipe.network
        self.attends = self.settings.aligner.kind == "tacotron"
        self.losses = ("mel", "square", "smooth", "loudness")
        if recipe.data.self_converted:
            self.losses += ("nearness", "colour", "contour")
        if recipe.mode == "aligner":
            self.losses = ("before", "after", "speaker", "guide") if self.attends else ("sounds",)
        self._converted = round(recipe.data.self_converted * recipe.data.batch)
        # Speech to convert from, in voices that the model is not to learn.
        self._strangers = strangers and Crops(self.usable(list(strangers.clips)))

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
        drawn, voices = _alike(crops, rng, self.recipe.data.batch), list(self.settings.voices)
        batch = self._said(drawn, rng)
        batch["voice"] = np.array([voices.index(voice_of(clip)) for _, clip in drawn])
        if self._strangers and self._converted:
            said = self._said(_alike(self._strangers, rng, self._converted), rng)
            batch |= {f"strangers/{name}": rows for name, rows in said.items()}
        return batch

    def _said(self, drawn: list[tuple[Corpus, Clip]], rng: Generator) -> dict[str, np.ndarray]:
        data, apart = self.recipe.data, self.settings.source_filter
        heard = [utterance(*each, self.conventions[0], apart).astype("f4") for each in drawn]
        heard = [each[: len(each) // 2 * 2] for each in heard]
        texts = [words(clip.text or "", lambda: rng.random() < data.spelt) for _, clip in drawn]
        return {
            "wanted": _padded(heard, "edge"),
            "features": _padded(
                [disguised(each, rng) if apart else each for each in heard], "edge"
            ),
            "real": _padded([np.ones((len(each), 1), np.float32) for each in heard]),
            "symbols": _padded([sequence(each) for each in texts]),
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
        alignment = self._aligned(network, batch)
        outputs = network(batch["features"], batch["symbols"], alignment, batch["voice"])
        losses, shortest = reconstruction(outputs, wanted, real), int(real.sum(1).min())
        true, made = wanted[:, :shortest], outputs["envelope"][:, :shortest]
        if count := self._converted:
            converted, alike = self._convert(network, batch, shortest)
            losses, frames = losses | alike, converted.shape[1]
            true = torch.cat([true, true[:count]])[:, :frames]
            made = torch.cat([made[:, :frames], converted])
        pictures = {"made": made, "recorded": true}
        return Outcome(losses, [as_judged(true)], [as_judged(made)], pictures, unpaired=count)

    @torch.no_grad()
    def _aligned(self, network: Cotatron, said: Batch) -> Tensor:
        scores = network.align(said["wanted"], said["symbols"], said["real"])["scores"]
        return scores.exp() * said["real"] if self.attends else self._alignment(scores, said)

    def _convert(self, network: Cotatron, batch: Batch, frames: int) -> tuple[Tensor, Batch]:
        """Up to `frames` frames of some items in other voices, and their losses of likeness."""
        count, prefix = self._converted, "strangers/" if self._strangers else ""
        names = ("wanted", "features", "real", "symbols")
        said = {name: batch[prefix + name][:count] for name in names}
        frames = min(frames, int(said["real"].sum(1).min()))
        others, voices = (batch[name].roll(1, 0)[:count] for name in ("wanted", "voice"))
        features = transposed(said["features"][:, :frames], others)
        alignment = self._aligned(network, said)[:, : frames // self.settings.fold]
        converted = network(features, said["symbols"], alignment, voices)["envelope"]
        heard, bands = said["wanted"][:, :frames], network.bands
        return converted, likeness(converted, heard[..., :bands], others[..., :bands])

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
