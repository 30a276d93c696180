"""Turning folders of audio into a corpus."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from timbrel.audio.read import AudioFile
from timbrel.audio.recognise import is_audio
from timbrel.dsp.melspec import MelSpec
from timbrel.errors import TimbrelError, explain, printable
from timbrel.files import find_files, staged_folder
from timbrel.mels.storage import MEL_SUFFIXES
from timbrel.processes import Processes
from timbrel.runtime.engine.workers import serial_blas
from timbrel.training.data import corpus
from timbrel.training.data.corpus import Clip
from timbrel.training.data.labels import CLIP_SECONDS, label
from timbrel.training.data.layouts import is_second_microphone, speakers_of
from timbrel.training.data.transcripts import Transcripts

type OnFile = Callable[[Path, str | None, float], None]

FILES_WORTH_A_PROCESS = 32
DATA = (corpus.AUDIO, corpus.PITCH, corpus.MELS)


class Entry(NamedTuple):
    """A recording to put in a corpus."""

    audio: Path
    speaker: str
    text: str | None = None
    mel: Path | None = None  # predicted for it
    text_problem: str | None = None  # why it has no text, although it seemed to


class Prepared(NamedTuple):
    clips: list[Clip]  # placed as if the file were alone in the corpus
    problem: str | None


def _entries(inputs: Sequence[Path], mels: Path | None) -> list[Entry]:
    predicted: dict[str, Path] = {}
    for path in find_files(mels, lambda path: path.suffix.lower() in MEL_SUFFIXES) if mels else ():
        if (other := predicted.setdefault(path.stem.casefold(), path)) != path:
            raise TimbrelError(f"{other} and {path} have the same name, so neither can be paired")
    files: dict[Path, None] = {}
    for root in inputs:
        if not root.exists():
            raise TimbrelError(f"{root}: no such file or folder")
        found = find_files(root, is_audio) if root.is_dir() else [root]
        files |= dict.fromkeys(path for path in found if not is_second_microphone(path))
    entries, transcripts = [], Transcripts()
    for path, speaker in zip(files, speakers_of(list(files), inputs), strict=True):
        entry = Entry(path, speaker, mel=predicted.get(path.stem.casefold()))
        try:
            entries.append(entry._replace(text=transcripts.text_of(path)))
        except TimbrelError as error:
            entries.append(entry._replace(text_problem=str(error)))
    return entries


def _prepare(entry: Entry, scratch: Path, convention: MelSpec | None, salvage: bool) -> Prepared:
    """Write one file's share of the data into the folder `scratch`."""
    clips = []
    scratch.mkdir()
    with ExitStack() as opened, serial_blas:
        audio, pitch, log_mels = (opened.enter_context((scratch / n).open("wb")) for n in DATA)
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
                if piece.log_mel is not None:
                    clip.frames = (0, len(piece.log_mel))
                    log_mels.write(piece.log_mel.astype("<f2").tobytes())
                clips.append(clip)
        except (TimbrelError, PermissionError, FileNotFoundError, IsADirectoryError) as error:
            return Prepared([], f"skipped: {explain(error)}")
    if not clips:
        return Prepared([], "skipped: silent, or shorter than a quarter of a second")
    if source.loss:
        lost_text = ", so it is kept without its text" if entry.text else ""
        return Prepared(clips, f"salvaged: {source.loss}{lost_text}")
    problem = entry.text_problem
    if len(clips) == 1:
        clips[0].text = entry.text
    elif entry.text:
        problem = f"over {1.5 * CLIP_SECONDS:.0f} s long, so it was cut into clips"
    return Prepared(clips, problem and f"kept without its text: {problem}")


def _prepare_all(
    work: Callable[[Entry, Path], Prepared],
    entries: Sequence[Entry],
    scratches: Sequence[Path],
    workers: int,
) -> Iterator[Prepared]:
    if workers == 1 or len(entries) < FILES_WORTH_A_PROCESS * workers:
        yield from map(work, entries, scratches)
        return
    with Processes(workers) as pool:
        for future in list(map(partial(pool.submit, work), entries, scratches)):
            try:
                yield future.result()
            except TimbrelError as error:
                yield Prepared([], f"skipped: {error}")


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


def write_corpus(
    entries: Sequence[Entry],
    output: Path,
    workers: int = 1,
    convention: MelSpec | None = None,
    salvage: bool = False,
    on_file: OnFile = lambda path, problem, share_done: None,
) -> corpus.Index:
    """`on_file` is told of each file, and of any problem with it."""
    index = corpus.Index(clips=[], convention=convention)
    with staged_folder(output) as draft:
        scratches = [draft / str(number) for number in range(len(entries))]
        work = partial(_prepare, convention=convention, salvage=salvage)
        for number, (clips, problem) in enumerate(_prepare_all(work, entries, scratches, workers)):
            if clips:
                _append(index, clips, scratches[number], draft)
            shutil.rmtree(scratches[number], ignore_errors=not clips)
            on_file(entries[number].audio, problem, (number + 1) / len(entries))
        if not index.clips:
            raise TimbrelError("found no usable audio")
        index.save(draft)
    return index


def prepare_corpus(
    inputs: Sequence[Path],
    output: Path,
    workers: int = 1,
    mels: Path | None = None,
    convention: MelSpec | None = None,
    salvage: bool = False,
    on_file: OnFile = lambda path, problem, share_done: None,
) -> corpus.Index:
    """Write a corpus of the audio in these files and folders.

    With `mels` and their `convention`, each recording is paired with the mel of the same name.
    """
    if (mels is None) != (convention is None):
        raise TimbrelError("--mels and --preset go together")
    if not (entries := _entries(inputs, mels)):
        raise TimbrelError(f"no usable audio in {', '.join(map(str, inputs))}")
    return write_corpus(entries, output, workers, convention, salvage, on_file)
