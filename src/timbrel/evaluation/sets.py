"""Scoring a model on a set of short recordings. Needs the `recipes` extra.

A set is a folder that holds `input/`. Beside it, with the same names, may be `clean/`, the speech
before it was damaged, or `voice/`, the voice to convert each input to.
"""

from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

from timbrel.audio.buffer import Audio, load
from timbrel.audio.mono import mono_blocks
from timbrel.evaluation import compare, identity, perceptual
from timbrel.evaluation.distill_mos import mos
from timbrel.evaluation.measures import Scores, means
from timbrel.evaluation.perceptual import RATE
from timbrel.text.recognition import recogniser

type System = Callable[[Audio, Path | None], Audio]  # from an input and any voice
COLUMNS = ("mos", "pesq", "stoi", "target", "source", "cer")


def narrowed(audio: Audio) -> np.ndarray:
    return np.concatenate(list(mono_blocks(audio, RATE)))


def _similarity(first: np.ndarray, second: np.ndarray) -> float | None:
    return identity.similarity(*map(identity.speaker_embedding, (first, second)))


def _errors(output: np.ndarray, reference: np.ndarray, whisper: str | None) -> float | None:
    """Against Whisper's transcript of the reference, in the language that it finds there."""
    model = recogniser(whisper)
    language = model.language(reference, RATE)
    rate = identity.character_error_rate(*(model(x, RATE, language) for x in (output, reference)))
    return rate and min(rate, 1)


def score_output(
    output: Audio,
    source: Audio,
    clean: Audio | None = None,
    voice: Audio | None = None,
    columns: Collection[str] = COLUMNS,
    whisper: str | None = None,
) -> Scores:
    """Those of `columns` that apply. `target` and `source` are speaker similarities."""
    pred, given = narrowed(output), narrowed(source)
    reference = narrowed(clean) if clean else given
    pair = pred[: len(reference)], reference[: len(pred)]
    measures: dict[str, Callable[[], float | None]] = {"mos": lambda: mos(pred)}
    if clean:
        measures |= {"pesq": lambda: perceptual.pesq(*pair), "stoi": lambda: perceptual.stoi(*pair)}
    if voice:
        measures["target"] = lambda: _similarity(pred, narrowed(voice))
    measures["source"] = lambda: _similarity(pred, given)
    measures["cer"] = lambda: _errors(pred, reference, whisper)
    return {name: measure() for name, measure in measures.items() if name in columns}


def score_set(
    folder: Path, system: System, columns: Collection[str] = COLUMNS, is_clean: bool = False
) -> Scores:
    """The means over the files. With `is_clean`, each input is its own reference."""
    cleans, voices = (
        compare.pairs(folder / "input", folder / name if (folder / name).is_dir() else None)
        for name in ("input" if is_clean else "clean", "voice")
    )
    rows = []
    for (path, clean), (_, voice) in zip(cleans.values(), voices.values(), strict=True):
        source, references = load(path), (load(each) if each else None for each in (clean, voice))
        rows.append(
            score_output(system(source, voice), source, next(references), next(references), columns)
        )
    return means(rows)
