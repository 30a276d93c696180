"""Choosing, from recordings of any length, the speech that stands for a voice."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from timbrel.audio.mono import Centred
from timbrel.audio.read import AudioFile
from timbrel.audio.recognise import audio_in
from timbrel.audio.source import Source
from timbrel.bundle import SPEECH
from timbrel.dsp.level import typical_of
from timbrel.dsp.melspec import HOP, MelSpec
from timbrel.errors import TimbrelError, about
from timbrel.files import PathLike
from timbrel.mels.storage import Header
from timbrel.runtime.cleaning import cleaned
from timbrel.runtime.conversion.features import PAUSE, extract_features, features
from timbrel.runtime.conversion.pitch import voiced_octaves
from timbrel.runtime.conversion.segments import QUIETER, SILENT, frames_of
from timbrel.runtime.engine.stages import Stage

type Recording = Source | PathLike
RUN, MOST_RUNS = 128, 16  # frames taken together, and runs kept: about 22 seconds in all
STEADY = 0.25  # nepers; the level of speech spreads by about 1, and that of a noise by 0.05
ONE_NOTE = 0.05  # octaves; singing may be as steady as that, but its pitch spreads by more
GLIDE = 0.02  # octaves a frame; a pitch that is found in noise jumps by more
MARGIN = 5  # frames of a pause that are kept beside speech
SOFT_EDGE = 16  # and those that count towards its length, since words begin and end softly


def sampled_voices() -> dict[str, Path]:
    """The voices of which Timbrel has a recording, by name."""
    return {path.stem: path for path in sorted(SPEECH.glob("*.opus"))}


def _sources(recordings: Sequence[Recording]) -> Iterator[tuple[object, Source]]:
    for each in recordings:
        if not isinstance(each, str | os.PathLike):
            yield "the voice", each
            continue
        path = Path(each)
        if not path.exists():
            if str(each).casefold() not in (named := sampled_voices()):
                raise TimbrelError(f"no voice {str(each)!r}; give audio, or {', '.join(named)}")
            path = named[str(each).casefold()]
        for file in audio_in(path):
            with about(file):
                source = AudioFile(file)
            yield file, source


def _frames(name: object, source: Source, spec: MelSpec, key: str) -> Iterator[np.ndarray]:
    with about(name):
        yield from (each[key] for each in frames_of(Centred(source), Header(convention=spec)))


def _widened(active: np.ndarray, frames: int) -> np.ndarray:
    return np.convolve(active, np.ones(2 * frames + 1))[frames:-frames] > 0


def _chosen(speaking: np.ndarray) -> np.ndarray:
    """The frames to keep: all that speak, or runs of them spread evenly."""
    places = np.flatnonzero(speaking)
    if len(places) <= RUN * MOST_RUNS:
        return places
    starts = np.linspace(0, len(places) - RUN, MOST_RUNS).astype(int)
    return places[(starts[:, None] + np.arange(RUN)).ravel()]


def _is_voiced(rows: np.ndarray, lively: bool) -> bool:
    """Whether source-filter features hold speech, whose level is `lively`, or else singing."""
    octaves = voiced_octaves(rows)
    if len(octaves) < 20:
        return False
    melodic = octaves.std() > ONE_NOTE and np.median(abs(np.diff(octaves))) < GLIDE
    return bool(lively or (melodic and len(octaves) > len(rows) / 2))


def reference_features(
    recordings: Sequence[Recording],
    spec: MelSpec,
    vocoder: Stage | None,
    threads: int | None = None,
) -> np.ndarray:
    """(frames, features): the voice as a converter sees it, without its silences."""
    sources = cleaned(list(_sources(recordings)), threads)
    levels = [np.concatenate(list(_frames(*each, spec, "level"))) for each in sources]
    own = np.array([typical_of(each) for each in levels])
    speech = np.repeat(own.clip(min=max(own.max() - QUIETER, SILENT + 4)), list(map(len, levels)))
    active = np.concatenate(levels) > speech - PAUSE
    chosen = _chosen(_widened(active, MARGIN))
    kept, start = [], 0
    for name, source in sources:
        for log_mel in _frames(name, source, spec, "log_mel"):
            here = chosen[slice(*chosen.searchsorted([start, start + len(log_mel)]))]
            kept.append(log_mel[here - start] - speech[here, None].astype(np.float32))
            start += len(log_mel)
    seconds = _widened(active, SOFT_EDGE).sum() * HOP / spec.rate
    if seconds >= 1:
        analysis = extract_features(np.concatenate(kept), vocoder)
        rows = features(analysis, 0)
        lively = float(analysis["level"].std()) > STEADY
        if _is_voiced(rows, lively) if vocoder else lively:
            return rows
        seconds = 0  # it is a steady sound, or nothing in it is voiced
    raise TimbrelError(f"the voice holds {seconds:.1f} s of speech; give at least a second of it")
