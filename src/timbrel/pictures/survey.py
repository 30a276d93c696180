"""What a picture shows of a recording, gathered block by block, whatever its length."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from timbrel.audio.mono import mono_blocks
from timbrel.audio.read import AudioFile
from timbrel.audio.source import Source
from timbrel.bundle import open_bundle
from timbrel.dsp.framing import Framer
from timbrel.dsp.logmel import NATIVE
from timbrel.dsp.stft import stft
from timbrel.errors import about
from timbrel.mels.storage import Header
from timbrel.runtime.conversion.features import extract_features, features
from timbrel.runtime.conversion.segments import frames_of, segments
from timbrel.runtime.engine.session import Session

MOST_COLUMNS = 1500
WINDOW_S = 0.032


@dataclass(frozen=True)
class Survey:
    rate: int
    seconds: float
    decibels: np.ndarray  # (columns, bins): power in each 30 Hz or so; a full-scale tone is near 0
    pitch: np.ndarray  # (points,) in Hz, evenly over the time; NaN where it is unvoiced
    levels: np.ndarray  # (frames,) in dBFS

    def figures(self) -> dict[str, float]:
        """Speech is the loudest tenth of the frames, and the background the quietest."""
        background, speech = np.quantile(self.levels, [0.1, 0.9]).tolist()
        spectrum = np.quantile(self.decibels, 0.9, axis=0)
        top = np.flatnonzero(spectrum > spectrum.max() - 60)[-1] / (len(spectrum) - 1)
        return {
            "seconds": self.seconds,
            "speech, dBFS": speech,
            "background, dBFS": background,
            "bandwidth, kHz": top * self.rate / 2000,
        }


def _pitch(source: Source) -> np.ndarray:
    tracks = []
    vocoder = Session(open_bundle("vocoder"))
    for segment, level, _ in segments(frames_of(source, Header(convention=NATIVE))):
        analysis = extract_features(segment["log_mel"], vocoder.run_frames)
        voiced = features(analysis, level)[:, -1] > 0.7
        tracks.append(np.where(voiced, analysis["pitch"] * NATIVE.rate, np.nan))
    track = np.concatenate(tracks)
    return track[:: 1 + len(track) // (4 * MOST_COLUMNS)]


def survey(source: Source, with_pitch: bool = True) -> Survey:
    size = 4 * round(WINDOW_S * source.rate / 4)
    count = sum(block.shape[1] for block in source.blocks())
    frames = 1 + count // (size // 4)
    columns = min(frames, MOST_COLUMNS)
    power, shares, levels = np.zeros((columns, size // 2 + 1)), np.zeros((columns, 1)), []
    framer, margin, done = Framer(size), [np.zeros(size // 2, np.float32)], 0
    for span in map(framer, chain(margin, mono_blocks(source, source.rate), margin)):
        if span is None:
            continue
        rows = abs(stft(span, size) * (4 / size)) ** 2
        places = ((done + np.arange(len(rows))) * columns // frames).clip(max=columns - 1)
        touched, starts, sizes = np.unique(places, return_index=True, return_counts=True)
        power[touched] += np.add.reduceat(rows, starts)
        shares[touched, 0] += sizes
        levels.append(rows.sum(axis=1) / 3)
        done += len(rows)
    return Survey(
        rate=source.rate,
        seconds=count / source.rate,
        decibels=10 * np.log10(power / shares.clip(min=1) + 1e-14),
        pitch=_pitch(source) if with_pitch else np.zeros(0),
        levels=10 * np.log10(np.concatenate(levels) + 1e-12),
    )


def survey_file(path: Path, salvage: bool = False) -> Survey:
    with about(path):
        return survey(AudioFile(path, salvage))
