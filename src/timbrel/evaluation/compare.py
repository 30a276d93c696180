"""Pairing outputs with references, and scoring each pair."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from timbrel.audio.mono import mono_blocks
from timbrel.audio.read import AudioFile
from timbrel.audio.recognise import is_audio
from timbrel.errors import TimbrelError, about
from timbrel.evaluation import listeners, measures
from timbrel.evaluation.measures import Scores
from timbrel.files import find_files, folded

LONGEST_S = 600
LENGTHS_OFF_S = 0.25


def _audio_in(place: Path) -> dict[Path, Path]:
    """Each file, by its path within `place`."""
    if place.is_file():
        return {Path(place.name): place}
    if not place.is_dir():
        raise TimbrelError(f"{place}: no such file or folder")
    if not (found := find_files(place, is_audio)):
        raise TimbrelError(f"{place}: found no audio")
    return {path.relative_to(place): path for path in found}


def pairs(outputs: Path, references: Path | None) -> dict[str, tuple[Path, Path | None]]:
    """Each output by its name, with the reference of the same name in any format."""
    found = _audio_in(outputs)
    if references is None or references.is_file():
        return {name.as_posix(): (path, references) for name, path in found.items()}
    candidates = defaultdict(list)
    for name, path in _audio_in(references).items():
        candidates[folded(name.with_suffix(""))].append(path)
    paired: dict[str, tuple[Path, Path | None]] = {}
    for name, path in found.items():
        matches = candidates[folded(name.with_suffix(""))]
        matches = [each for each in matches if each.suffix == name.suffix] or matches
        if len(matches) != 1:
            raise TimbrelError(f"{path}: {references} holds {len(matches)} files of that name")
        paired[name.as_posix()] = path, matches[0]
    return paired


def _read(path: Path, rate: int) -> np.ndarray:
    with about(path):
        file = AudioFile(path)
        if file.seconds > LONGEST_S:
            raise TimbrelError(f"longer than {LONGEST_S // 60} minutes; score excerpts")
        samples = np.concatenate(list(mono_blocks(file, rate)))
        if len(samples) < rate // 10:
            raise TimbrelError("shorter than a tenth of a second")
    return samples


def _aligned(output: Path, reference: Path, rate: int) -> tuple[np.ndarray, np.ndarray]:
    ours, theirs = _read(output, rate), _read(reference, rate)
    if abs(len(ours) - len(theirs)) > LENGTHS_OFF_S * rate:
        raise TimbrelError(
            f"{output}: it lasts {len(ours) / rate:.2f} s, its reference {len(theirs) / rate:.2f} s"
        )
    return ours[: len(theirs)], theirs[: len(ours)]


def score(output: Path, reference: Path | None = None) -> Scores:
    scores: Scores = {}
    if reference:
        scores |= measures.distances(*_aligned(output, reference, measures.RATE))
        heard = _aligned(output, reference, listeners.RATE)
        scores["pesq"] = listeners.pesq(*heard) if listeners.HAS_PESQ else None
        scores["stoi"] = listeners.stoi(*heard)
    return scores | listeners.dnsmos(_read(output, listeners.RATE))
