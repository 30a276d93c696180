"""How much of the speaker a converter's content still holds, and whose voice its output is."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from timbrel.audio.buffer import Audio
from timbrel.bundle import open_bundle
from timbrel.errors import TimbrelError
from timbrel.models.again_vc import AgainVC
from timbrel.models.cotatron.network import Cotatron
from timbrel.models.network import Network
from timbrel.models.sequences import Conv
from timbrel.runtime.conversion.converter import Converter
from timbrel.text.alignment import best_path
from timbrel.text.symbols import sequence
from timbrel.training.checkpoints.weights import network_of
from timbrel.training.data.corpus import Clip, Corpus
from timbrel.training.data.sampler import clips_of
from timbrel.training.losses.mel import audible
from timbrel.training.tasks.conversion.features import features_of
from timbrel.training.tasks.conversion.voices import voice_names

LEAST_CLIPS, MOST_CLIPS, HELD_OUT_ONE_IN = 4, 32, 4  # of each speaker
FRAMES, BATCH = 128, 32
LONGEST_S = 14  # a converter takes this much in one segment
CONVERSIONS = 2  # to each speaker


class Utterance(NamedTuple):
    speaker: int
    held_out: bool
    audio: Audio
    text: str | None


class Classifier(nn.Module):
    """AGAIN-VC's probe: (batch, steps, channels) -> (batch, speakers)."""

    def __init__(self, channels: int, speakers: int, width: int = 128) -> None:
        super().__init__()
        layers = [layer for _ in range(3) for layer in (Conv(width, width, 3), nn.ReLU())]
        self.frames = nn.Sequential(nn.Linear(channels, width), *layers)
        self.head = nn.Linear(width, speakers)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.frames(x).mean(1))


def fitted(
    items: Sequence[Tensor], speakers: Sequence[int], crop: int, steps: int, raw: bool
) -> Callable[[Tensor], int]:
    """A function that names the speaker of a (steps, channels) item, having learnt from these.

    Unless `raw`, it standardises them, so that a small spread about a large mean hides nothing.
    """
    rng, everything = np.random.default_rng(0), torch.cat(list(items))
    mean, spread = everything.mean(0), everything.std(0) + 1e-6
    if raw:
        mean, spread = torch.zeros_like(mean), torch.ones_like(spread)
    torch.manual_seed(0)
    classifier = Classifier(len(mean), max(speakers) + 1)
    optimiser = torch.optim.AdamW(classifier.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for _ in range(steps):
        chosen = rng.integers(len(items), size=BATCH)
        crops = [
            each[(rng.integers(len(each)) + np.arange(crop)) % len(each)]
            for each in (items[index] for index in chosen)
        ]
        guesses = classifier((torch.stack(crops) - mean) / spread)
        functional.cross_entropy(guesses, torch.tensor(speakers)[chosen]).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return lambda item: int(classifier((item[None] - mean) / spread).argmax())


def _speech(folders: Sequence[Path], network: Network) -> tuple[list[str], list[Utterance]]:
    named = network.voices if isinstance(network, Cotatron) else None
    clips: dict[str, list[tuple[Corpus, Clip]]] = defaultdict(list)
    every = clips_of(list(map(Corpus, folders)))
    voices = voice_names(every)
    for corpus, clip in every:
        if 1 < clip.length / corpus.index.rate < LONGEST_S and (clip.text or not named):
            clips[voices[clip.speaker]].append((corpus, clip))
    names = [name for name, own in clips.items() if len(own) >= LEAST_CLIPS]
    if len(names) < 2:
        raise TimbrelError(
            f"the probe needs two speakers with {LEAST_CLIPS} clips of 1 to {LONGEST_S} s each, "
            "and for Cotatron their transcripts"
        )
    return names, [
        Utterance(
            speaker,
            place % HELD_OUT_ONE_IN == 0,
            Audio(corpus.samples(clip, 0, clip.length), corpus.index.rate),
            clip.text,
        )
        for speaker, name in enumerate(names)
        for place, (corpus, clip) in enumerate(clips[name][:MOST_CLIPS])
    ]


@torch.no_grad()
def _inside(network: Network, features: Tensor, text: str | None) -> dict[str, Tensor]:
    """The network's outputs for one item, said again in its own voice or Cotatron's first."""
    if isinstance(network, AgainVC):
        voice = (network.voice_encoder or network.encoder)(features[None, :, : network.bands])
        speaker = torch.cat([each for moments in voice.moments for each in moments], dim=2)
        return network(features[None], features[None]) | {"speaker": speaker}
    assert isinstance(network, Cotatron)
    from timbrel.text.pronunciation import words

    symbols = torch.from_numpy(sequence(words(text or "")))
    path = best_path(
        network.align(features[None], symbols[None])["scores"][0].numpy(), symbols.numpy()
    )
    if path is None:
        raise TimbrelError(f"this transcript is too long for its clip: {text}")
    alignment = torch.eye(len(symbols))[path]
    return network(features[None], symbols[None], alignment[None], torch.zeros(1).long())


def probe(model: str, data: Sequence[Path], steps: int = 500) -> dict[str, float]:
    """Held-out accuracies of speaker classifiers on the mel, the content and converted speech."""
    bundle = open_bundle(model, "converter")
    network, spec, settings = network_of(bundle), bundle.convention(), bundle.manifest.network
    if not isinstance(network, AgainVC | Cotatron):
        raise TimbrelError(f"the model {bundle.name!r} has no content code to probe")
    names, utterances = _speech(data, network)

    def features(audio: Audio) -> Tensor:
        rows = features_of(audio.samples, audio.rate, spec, settings["source_filter"])
        return torch.from_numpy(rows[: len(rows) // 2 * 2])

    mels = [features(each.audio) for each in utterances]
    outputs = [_inside(network, mel, each.text) for mel, each in zip(mels, utterances, strict=True)]
    views = {"mel": [mel[:, : spec.bands] for mel in mels]}
    for name in ("text", "content") if isinstance(network, Cotatron) else ("code", "speaker"):
        views[name] = [each[name][0] for each in outputs]
    if "code" in views:
        views["raw_code"] = views["code"]
    train, test = (
        [i for i, each in enumerate(utterances) if each.held_out == held] for held in (0, 1)
    )
    figures, classifiers = {"chance": 1 / len(names)}, {}
    for name, items in views.items():
        crop = max(1, FRAMES * len(items[0]) // len(mels[0]))
        speakers = [utterances[index].speaker for index in train]
        seen = [items[index] for index in train]
        classifiers[name] = fitted(seen, speakers, crop, steps, raw=name == "raw_code")
        figures[name] = float(
            np.mean([classifiers[name](items[i]) == utterances[i].speaker for i in test])
        )
    if "code" in views:
        errors = [audible(outputs[i]["smooth"][0]) - audible(views["mel"][i]) for i in test]
        figures["reconstruction"] = float(torch.cat(errors).abs().mean())

    rng, hits = np.random.default_rng(0), []
    for speaker, name in enumerate(names):
        if isinstance(network, Cotatron) and name not in network.voices:
            continue
        own = next(utterances[i].audio for i in test if utterances[i].speaker == speaker)
        try:
            converter = Converter(name if isinstance(network, Cotatron) else own, model)
        except TimbrelError:  # the clip has too little speech for a voice
            continue
        for index in rng.choice([i for i in test if utterances[i].speaker != speaker], CONVERSIONS):
            pred = converter(
                utterances[index].audio, utterances[index].text if converter.reads_text else None
            )
            hits.append(classifiers["mel"](features(pred)[:, : spec.bands]) == speaker)
    return figures | ({"converted": float(np.mean(hits))} if hits else {})
