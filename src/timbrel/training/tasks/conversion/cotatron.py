"""Cotatron's two stages, and the adding of voices to a trained model."""

from collections import Counter
from collections.abc import Callable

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
from timbrel.models.sequences import active
from timbrel.text.alignment import best_path
from timbrel.text.pronunciation import words
from timbrel.text.symbols import BETWEEN, PAD, sequence
from timbrel.training.data.corpus import RATE, Clip
from timbrel.training.data.sampler import Clips, Data
from timbrel.training.losses.mel import (
    CONVERSION_LOSSES,
    conversion_losses,
    reconstruction,
    transposed,
)
from timbrel.training.recipe import Recipe
from timbrel.training.tasks.base import Batch, Outcome, Task
from timbrel.training.tasks.conversion.features import utterance
from timbrel.training.tasks.conversion.outcome import converter_outcome
from timbrel.training.tasks.conversion.perturb import perturb_speaker
from timbrel.training.tasks.conversion.voices import voice_names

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

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        assert isinstance(recipe.network, CotatronSettings)
        self.settings = recipe.network
        self.voices: dict[str, str] = {}  # by speaker
        self.attends = self.settings.aligner.kind == "tacotron"
        self.losses = ("mel", "square", "smooth", "loudness")
        if recipe.data.self_converted:
            self.losses += CONVERSION_LOSSES
        if recipe.mode == "aligner":
            self.losses = ("before", "after", "speaker", "guide") if self.attends else ("phones",)

    def _fault(self, clip: Clip) -> str | None:
        """Why the clip cannot be learnt from, if it cannot."""
        frames, most = clip.length / RATE * self.rate / HOP, self.recipe.data.frames
        if not clip.text:
            return "have no transcript"
        if frames > most:
            return f"are over {most * HOP / self.rate:.1f} s long (data.frames)"
        symbols = len(sequence(words(clip.text, lambda: True)))
        if not 2 < symbols < 0.7 * frames / self.settings.reduction_factor:
            return "have a transcript that cannot fit their length"
        return None if self.voices[clip.speaker] in self.settings.voices else "are in other voices"

    def filter_clips(self, clips: Clips, on_note: Callable[[str], None]) -> Clips:
        self.voices |= voice_names(clips)
        faults = [self._fault(clip) for _, clip in clips]
        reasons = "; ".join(f"{n} {fault}" for fault, n in Counter(filter(None, faults)).items())
        if all(faults):
            raise TimbrelError(f"Cotatron can learn from none of the clips: {reasons}")
        if reasons:
            on_note(f"leaving out some of the {len(clips)} clips: {reasons}")
        return [each for each, fault in zip(clips, faults, strict=True) if not fault]

    def prepare(self, network: Network) -> None:
        assert isinstance(network, Cotatron)
        if self.recipe.mode == "voices":
            network.eval()
            for name, weight in network.named_parameters():
                weight.requires_grad_(name.startswith(network.BY_VOICE))
        if self.recipe.mode != "aligner":
            for part in [network.aligner, *([network.text_encoder] if self.attends else [])]:
                part.eval().requires_grad_(False)

    def batch(self, data: Data, rng: Generator) -> dict[str, np.ndarray]:
        settings, source_filter = self.recipe.data, self.settings.source_filter
        drawn = [data.speech.pick(rng) for _ in range(CHOICE * settings.batch)]
        drawn = sorted(drawn, key=lambda each: each[1].length)[
            rng.integers(CHOICE) * settings.batch :
        ]
        drawn = drawn[: settings.batch]
        clips = [
            utterance(*each, self.conventions[0], source_filter).astype("f4") for each in drawn
        ]
        clips = [each[: len(each) // 2 * 2] for each in clips]
        texts = [words(clip.text or "", lambda: rng.random() < settings.spelt) for _, clip in drawn]
        voices = list(self.settings.voices)
        return {
            "target": _padded(clips, "edge"),
            "features": _padded(
                [perturb_speaker(each, rng) if source_filter else each for each in clips], "edge"
            ),
            "mask": _padded([np.ones((len(each), 1), np.float32) for each in clips]),
            "symbols": _padded([sequence(each) for each in texts]),
            "voice": np.array([voices.index(self.voices[clip.speaker]) for _, clip in drawn]),
        }

    def _alignment(self, scores: Tensor, batch: Batch, guidance: float = 0) -> Tensor:
        """(batch, steps, symbols): 1 along each item's best path."""
        reduction_factor = self.settings.reduction_factor
        speech = active(batch["target"][..., : self.conventions[0].bands])[:, ::reduction_factor, 0]
        alignment = np.zeros(scores.shape, np.float32)
        for item, symbols in enumerate(batch["symbols"].cpu().numpy()):
            steps, symbols = (
                int(batch["mask"][item].sum()) // reduction_factor,
                symbols[symbols != PAD],
            )
            rows = scores[item, :steps, : len(symbols)].detach().cpu().numpy()
            if guidance:
                rows = rows + guidance * _guide(speech[item, :steps].cpu().numpy(), symbols)
            alignment[item, range(steps), best_path(rows, symbols)] = 1
        return torch.from_numpy(alignment).to(scores.device)

    def run(self, network: Network, batch: Batch) -> Outcome:
        assert isinstance(network, Cotatron)
        if self.recipe.mode == "aligner":
            return self._learn_to_align(network, batch)
        target, mask = batch["target"][..., : network.bands], batch["mask"]
        with torch.no_grad():
            scores = network.align(batch["target"], batch["symbols"], mask)["scores"]
        alignment = scores.exp() * mask if self.attends else self._alignment(scores, batch)
        outputs = network(batch["features"], batch["symbols"], alignment, batch["voice"])
        losses, shortest = reconstruction(outputs, target, mask), int(mask.sum(1).min())
        true, pred = target[:, :shortest], outputs["envelope"][:, :shortest]
        if count := round(self.recipe.data.self_converted * len(target)):
            others, voices = (batch[name].roll(1, 0)[:count] for name in ("target", "voice"))
            features = transposed(batch["features"][:count], others)
            converted = network(features, batch["symbols"][:count], alignment[:count], voices)
            converted = converted["envelope"][:, :shortest]
            losses |= conversion_losses(converted, true[:count], others[..., : network.bands])
            true, pred = torch.cat([true, true[:count]]), torch.cat([pred, converted])
        return converter_outcome(losses, true, pred, count)

    def _learn_to_align(self, network: Cotatron, batch: Batch) -> Outcome:
        target, mask, symbols = (
            batch["target"][..., : network.bands],
            batch["mask"],
            batch["symbols"],
        )
        outputs = network.align(batch["features"], symbols, mask)
        if not self.attends:
            guidance = max(0, 1 - self.progress / GUIDED)
            alignment = self._alignment(outputs["scores"], batch, guidance)
            return Outcome({"phones": -(alignment * outputs["log_probs"]).sum() / alignment.sum()})
        said = (symbols != PAD).cumsum(1) / (symbols != PAD).sum(1, keepdim=True)
        astray = (mask.cumsum(1) / mask.sum(1, keepdim=True) - said[:, None]) ** 2
        errors = {name: (outputs[name] - target).square().mean(2) for name in ("before", "after")}
        errors["guide"] = (outputs["scores"].exp() * (1 - (-12.5 * astray).exp())).sum(2)
        losses = {name: (each * mask[..., 0]).sum() / mask.sum() for name, each in errors.items()}
        losses["speaker"] = functional.cross_entropy(outputs["speaker"], batch["voice"])
        return Outcome(losses, log_mels={"pred": outputs["after"], "recorded": target})
