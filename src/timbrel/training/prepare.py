"""Turning folders of audio into a corpus."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import soxr

from timbrel.audio.mono import mono_blocks
from timbrel.audio.read import AudioFile
from timbrel.audio.recognise import is_audio
from timbrel.dsp.melspec import BINS, FFT
from timbrel.dsp.stft import stft
from timbrel.errors import TimbrelError, explain
from timbrel.files import find_files, staged_folder
from timbrel.training import corpus
from timbrel.training.corpus import PITCH_HOP, RATE
from timbrel.training.layouts import speaker_of

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # pyworld imports the deprecated pkg_resources
    import pyworld

LONGEST_CLIP = 60 * RATE
SHORTEST_CLIP = RATE // 4


@dataclass
class Labelled:
    samples: np.ndarray  # int16, (samples,)
    pitch: np.ndarray  # float16, (samples / PITCH_HOP,)
    bandwidth_hz: float


def bandwidth(samples: np.ndarray) -> float:
    """The highest frequency at which the mean spectrum is within 45 dB of its speech band."""
    power = np.mean(abs(stft(np.pad(samples, FFT // 2))) ** 2, axis=0)
    hz = np.linspace(0, RATE / 2, BINS)
    return float(hz[power >= np.median(power[(hz > 300) & (hz < 3000)]) * 10**-4.5].max())


def track_pitch(samples: np.ndarray) -> np.ndarray:
    """WORLD's pitch in Hz, one value for each PITCH_HOP samples; 0 where unvoiced."""
    narrow = soxr.resample(samples, RATE, 8000).astype(np.float64)
    period_ms = 1000 * PITCH_HOP / RATE
    rough, times = pyworld.dio(narrow, 8000, 50, 900, frame_period=period_ms, allowed_range=0.15)
    return np.resize(pyworld.stonemask(narrow, rough, times, 8000), len(samples) // PITCH_HOP)


def _pieces(source: AudioFile) -> Iterator[np.ndarray]:
    held = np.zeros(0, np.float32)
    for block in mono_blocks(source, RATE):
        held = np.concatenate([held, block])
        if len(held) >= LONGEST_CLIP + SHORTEST_CLIP:
            yield held[:LONGEST_CLIP]
            held = held[LONGEST_CLIP:]
    yield np.pad(held, (0, -len(held) % PITCH_HOP))


def _label(path: Path) -> list[Labelled] | str:
    """A file's clips, or the reason why it is of no use."""
    clips = []
    try:
        source = AudioFile(path)
        for piece in _pieces(source):
            if len(piece) >= SHORTEST_CLIP and np.ptp(piece) > 0:
                piece = piece * (0.95 / abs(piece).max())
                top_hz = min(bandwidth(piece), 0.47 * source.rate)
                stored = np.rint(piece * 32768).astype("<i2")
                clips.append(Labelled(stored, track_pitch(piece).astype("<f2"), top_hz))
    except (TimbrelError, OSError) as error:
        return explain(error)
    return clips or "silent, or shorter than a quarter of a second"


def _label_all(paths: Sequence[Path], workers: int) -> Iterator[list[Labelled] | str]:
    if workers == 1 or len(paths) < 32:
        yield from map(_label, paths)
        return
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        remaining = iter(paths)
        while batch := list(islice(remaining, 32 * workers)):  # bounds the results held in memory
            yield from pool.map(_label, batch)


def prepare_corpus(
    inputs: Sequence[Path],
    output: Path,
    workers: int = 1,
    on_file: Callable[[Path, str | None, float], None] = lambda path, problem, share_done: None,
) -> corpus.Index:
    """Write the corpus. `on_file` hears of each file, with the reason if it was skipped."""
    speakers: dict[Path, str] = {}
    for root in inputs:
        if not root.exists():
            raise TimbrelError(f"{root}: no such file or folder")
        for path in find_files(root, is_audio) if root.is_dir() else [root]:
            speakers[path] = speaker_of(path, root.parent)
    index = corpus.Index(clips=[])
    with (
        staged_folder(output) as draft,
        (draft / corpus.AUDIO).open("wb") as audio,
        (draft / corpus.PITCH).open("wb") as pitch,
    ):
        results = zip(speakers, _label_all(list(speakers), workers), strict=True)
        for done, (path, result) in enumerate(results, 1):
            on_file(path, result if isinstance(result, str) else None, done / len(speakers))
            for clip in [] if isinstance(result, str) else result:
                index.clips.append(
                    corpus.Clip(
                        source=path.name,
                        speaker=speakers[path],
                        start=audio.tell() // 2,
                        length=len(clip.samples),
                        bandwidth_hz=round(clip.bandwidth_hz),
                    )
                )
                audio.write(clip.samples.tobytes())
                pitch.write(clip.pitch.tobytes())
        if not index.clips:
            raise TimbrelError(f"no usable audio in {', '.join(map(str, inputs))}")
        (draft / corpus.INDEX).write_text(index.model_dump_json(), encoding="utf-8")
        audio.close()
        pitch.close()
    return index
