"""Pairing outputs with references, and scoring each pair."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soxr

from timbrel.audio.mono import mono_pieces
from timbrel.audio.read import AudioFile
from timbrel.audio.recognise import audio_in
from timbrel.errors import TimbrelError, about
from timbrel.evaluation import identity, measures, perceptual
from timbrel.evaluation.measures import Scores, means
from timbrel.files import folded
from timbrel.text.transcripts import text_beside

PIECE_SECONDS = 20
LENGTHS_OFF_S = 0.25


def _audio_in(place: Path) -> dict[Path, Path]:
    """Each file, by its path within `place`."""
    top = place if place.is_dir() else place.parent
    return {path.relative_to(top): path for path in audio_in(place)}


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


def _pieces(file: AudioFile) -> Iterator[np.ndarray]:
    with about(file.path):
        for piece in mono_pieces(file, measures.RATE, PIECE_SECONDS):
            if len(piece) < measures.RATE // 10:
                raise TimbrelError("shorter than a tenth of a second")
            yield piece


def _seconds(file: AudioFile) -> float:
    with about(file.path):
        return sum(block.shape[1] for block in file.blocks()) / file.rate


def at_16k(samples: np.ndarray) -> np.ndarray:
    return soxr.resample(samples, measures.RATE, perceptual.RATE)


def _score_piece(output: np.ndarray, reference: np.ndarray | None = None) -> Scores:
    scores: Scores = {}
    if reference is not None:
        pair = output[: len(reference)], reference[: len(output)]
        scores |= measures.distances(*pair)
        scores["pesq"] = perceptual.pesq(*map(at_16k, pair)) if perceptual.HAS_PESQ else None
        scores["stoi"] = perceptual.stoi(*map(at_16k, pair))
    narrow = at_16k(output)
    scores |= perceptual.dnsmos(narrow)
    if perceptual.HAS_MOS:
        from timbrel.evaluation.distill_mos import mos  # it loads PyTorch

        scores["mos"] = mos(narrow)
    return scores


def score(
    output: Path,
    reference: Path | None = None,
    salvage: bool = False,
    on_loss: Callable[[str], None] = lambda message: None,
) -> Scores:
    """A long file's scores are the means over its pieces."""
    files = []
    for path in filter(None, (output, reference)):
        with about(path):
            files.append(AudioFile(path, salvage))
    lengths = [_seconds(file) for file in files]
    for file in (file for file in files if file.loss):
        on_loss(f"{file.path}: salvaged: {file.loss}")
    if max(lengths) - min(lengths) > LENGTHS_OFF_S:
        raise TimbrelError(
            f"{output}: it lasts {lengths[0]:.2f} s, its reference {lengths[1]:.2f} s"
        )
    return means([_score_piece(*pieces) for pieces in zip(*map(_pieces, files), strict=False)])


def _pieces_at_16k(path: Path, salvage: bool) -> Iterator[np.ndarray]:
    with about(path):
        file = AudioFile(path, salvage)
    return map(at_16k, _pieces(file))


def voice_score(output: Path, voice: Path, salvage: bool = False) -> Scores:
    first, second = (
        np.sum(
            [identity.speaker_embedding(piece) for piece in _pieces_at_16k(path, salvage)], axis=0
        )
        for path in (output, voice)
    )
    return {"similarity": identity.similarity(first, second)}


def words_score(
    output: Path, reference: Path | None, whisper: str | None = None, salvage: bool = False
) -> Scores:
    """Against a transcript beside the reference or the output, or Whisper's of the former."""

    def recognised(path: Path) -> str:
        return " ".join(
            identity.transcribe(each, whisper) for each in _pieces_at_16k(path, salvage)
        )

    said = (reference and text_beside(reference)) or text_beside(output)
    if not (said or reference):
        raise TimbrelError(f"{output}: --words needs a .txt beside it, or --reference")
    said = said or recognised(reference or output)
    return {"cer": identity.character_error_rate(recognised(output), said)}
