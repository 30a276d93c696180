"""Turning folders of audio into a corpus."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from timbrel.audio.read import AudioFile
from timbrel.audio.recognise import is_audio
from timbrel.dsp.melspec import MelSpec
from timbrel.errors import TimbrelError, explain, printable
from timbrel.files import find_files, staged_folder
from timbrel.mels.storage import MEL_SUFFIXES
from timbrel.runtime.workers import serial_blas
from timbrel.training import corpus
from timbrel.training.corpus import Clip
from timbrel.training.labels import label
from timbrel.training.layouts import Transcripts, is_second_microphone, speaker_of

FILES_WORTH_A_PROCESS = 32
DATA = (corpus.AUDIO, corpus.PITCH, corpus.ENVELOPES)


class Entry(NamedTuple):
    audio: Path
    speaker: str
    mel: Path | None
    scratch: Path  # the folder in which its share of the data waits


class Prepared(NamedTuple):
    clips: list[Clip]  # placed as if the file were alone in the corpus
    problem: str | None


def _entries(inputs: Sequence[Path], mels: Path | None, scratch: Path) -> list[Entry]:
    predicted: dict[str, Path] = {}
    for path in find_files(mels, lambda path: path.suffix.lower() in MEL_SUFFIXES) if mels else ():
        if (other := predicted.setdefault(path.stem.casefold(), path)) != path:
            raise TimbrelError(f"{other} and {path} have the same name, so neither can be paired")
    speakers = {}
    for root in inputs:
        if not root.exists():
            raise TimbrelError(f"{root}: no such file or folder")
        for path in find_files(root, is_audio) if root.is_dir() else [root]:
            if not is_second_microphone(path):
                speakers[path] = speaker_of(path, root.parent)
    return [
        Entry(path, speaker, predicted.get(path.stem.casefold()), scratch / str(number))
        for number, (path, speaker) in enumerate(speakers.items())
    ]


def _prepare(entry: Entry, convention: MelSpec | None, salvage: bool) -> Prepared:
    clips = []
    entry.scratch.mkdir()
    with ExitStack() as opened, serial_blas():
        audio, pitch, envelopes = (
            opened.enter_context((entry.scratch / n).open("wb")) for n in DATA
        )
        try:
            source = AudioFile(entry.audio, salvage)
            for piece in label(source, entry.mel, convention):
                clip = Clip(
                    source=printable(entry.audio.name),
                    speaker=printable(entry.speaker),
                    start=audio.tell() // 2,
                    length=len(piece.samples),
                    bandwidth_hz=round(piece.bandwidth_hz),
                )
                audio.write(piece.samples.tobytes())
                pitch.write(piece.pitch.tobytes())
                if piece.envelope is not None:
                    clip.frames = (0, len(piece.envelope))
                    envelopes.write(piece.envelope.astype("<f2").tobytes())
                clips.append(clip)
        except (TimbrelError, PermissionError, FileNotFoundError) as error:
            return Prepared([], f"skipped: {explain(error)}")
    if not clips:
        return Prepared([], "skipped: silent, or shorter than a quarter of a second")
    return Prepared(clips, f"salvaged: {source.loss}" if source.loss else None)


def _prepare_all(
    work: Callable[[Entry], Prepared], entries: Sequence[Entry], workers: int
) -> Iterator[Prepared]:
    if workers == 1 or len(entries) < FILES_WORTH_A_PROCESS * workers:
        yield from map(work, entries)
        return
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        yield from pool.map(work, entries, chunksize=4)


def _append(index: corpus.Index, clips: list[Clip], scratch: Path, folder: Path) -> None:
    """Move one file's clips and data to the end of the corpus."""
    last = index.clips[-1] if index.clips else None
    samples = last.start + last.length if last else 0
    frames = last.frames[1] if last and last.frames else 0
    for clip in clips:
        clip.start += samples
        clip.frames = clip.frames and (frames, frames + clip.frames[1])
    index.clips += clips
    for name in DATA:
        with (scratch / name).open("rb") as part, (folder / name).open("ab") as whole:
            shutil.copyfileobj(part, whole)


def prepare_corpus(
    inputs: Sequence[Path],
    output: Path,
    workers: int = 1,
    mels: Path | None = None,
    convention: MelSpec | None = None,
    salvage: bool = False,
    on_file: Callable[[Path, str | None, float], None] = lambda path, problem, share_done: None,
) -> corpus.Index:
    """Write the corpus. `on_file` hears of each file, and of any problem with it.

    With `mels` and their `convention`, each recording is paired with the mel of the same name.
    """
    if (mels is None) != (convention is None):
        raise TimbrelError("--mels and --preset go together")
    index, transcripts = corpus.Index(clips=[], convention=convention), Transcripts()
    with staged_folder(output) as draft:
        entries = _entries(inputs, mels, draft)
        work = partial(_prepare, convention=convention, salvage=salvage)
        results = zip(entries, _prepare_all(work, entries, workers), strict=True)
        for done, (entry, (clips, problem)) in enumerate(results, 1):
            try:
                if len(clips) == 1 and not problem:
                    clips[0].text = transcripts.text_of(entry.audio)
            except TimbrelError as error:
                problem = f"kept without its text: {error}"
            if clips:
                _append(index, clips, entry.scratch, draft)
            shutil.rmtree(entry.scratch)
            on_file(entry.audio, problem, done / len(entries))
        if not index.clips:
            raise TimbrelError(f"no usable audio in {', '.join(map(str, inputs))}")
        (draft / corpus.INDEX).write_text(index.model_dump_json(exclude_none=True), "utf-8")
    return index
