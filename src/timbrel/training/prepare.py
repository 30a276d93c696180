"""Turning folders of audio into a corpus."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from timbrel.audio.recognise import is_audio
from timbrel.dsp.melspec import MelSpec
from timbrel.errors import TimbrelError, explain
from timbrel.files import find_files, staged_folder
from timbrel.mels.storage import MEL_SUFFIXES
from timbrel.runtime.workers import serial_blas
from timbrel.training import corpus
from timbrel.training.labels import Labelled, label
from timbrel.training.layouts import Transcripts, is_second_microphone, speaker_of

FILES_WORTH_A_PROCESS = 32


class Entry(NamedTuple):
    audio: Path
    speaker: str
    mel: Path | None
    convention: MelSpec | None


def _try_label(entry: Entry) -> list[Labelled] | str:
    """A file's clips, or the reason why it is of no use."""
    try:
        with serial_blas():
            return label(entry.audio, entry.mel, entry.convention)
    except (TimbrelError, OSError) as error:
        return explain(error)


def _label_all(entries: Sequence[Entry], workers: int) -> Iterator[list[Labelled] | str]:
    if workers == 1 or len(entries) < FILES_WORTH_A_PROCESS * workers:
        yield from map(_try_label, entries)
        return
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        remaining = iter(entries)
        while batch := list(islice(remaining, 16 * workers)):  # bounds the results held in memory
            yield from pool.map(_try_label, batch)


def _entries(inputs: Sequence[Path], mels: Path | None, convention: MelSpec | None) -> list[Entry]:
    predicted: dict[str, Path] = {}
    for path in find_files(mels, lambda path: path.suffix.lower() in MEL_SUFFIXES) if mels else ():
        if (other := predicted.setdefault(path.stem.casefold(), path)) != path:
            raise TimbrelError(f"{other} and {path} have the same name, so neither can be paired")
    entries = {}
    for root in inputs:
        if not root.exists():
            raise TimbrelError(f"{root}: no such file or folder")
        for path in find_files(root, is_audio) if root.is_dir() else [root]:
            if not is_second_microphone(path):
                mel = predicted.get(path.stem.casefold())
                entries[path] = Entry(path, speaker_of(path, root.parent), mel, convention)
    return list(entries.values())


def prepare_corpus(
    inputs: Sequence[Path],
    output: Path,
    workers: int = 1,
    mels: Path | None = None,
    convention: MelSpec | None = None,
    on_file: Callable[[Path, str | None, float], None] = lambda path, problem, share_done: None,
) -> corpus.Index:
    """Write the corpus. `on_file` hears of each file, and of any problem with it.

    With `mels` and their `convention`, each recording is paired with the mel of the same name.
    """
    if (mels is None) != (convention is None):
        raise TimbrelError("--mels and --preset go together")
    entries, transcripts = _entries(inputs, mels, convention), Transcripts()
    index = corpus.Index(clips=[], convention=convention)
    with staged_folder(output) as draft, ExitStack() as opened:
        names = (corpus.AUDIO, corpus.PITCH, corpus.ENVELOPES)
        audio, pitch, envelopes = (opened.enter_context((draft / n).open("wb")) for n in names)
        results = zip(entries, _label_all(entries, workers), strict=True)
        for done, (entry, result) in enumerate(results, 1):
            clips, problem = (
                ([], f"skipped: {result}") if isinstance(result, str) else (result, None)
            )
            try:
                text = transcripts.text_of(entry.audio) if len(clips) == 1 else None
            except TimbrelError as error:
                text, problem = None, f"kept without its text: {error}"
            on_file(entry.audio, problem, done / len(entries))
            for clip in clips:
                stored = corpus.Clip(
                    source=entry.audio.name.encode(errors="replace").decode(),
                    speaker=entry.speaker.encode(errors="replace").decode(),
                    start=audio.tell() // 2,
                    length=len(clip.samples),
                    bandwidth_hz=round(clip.bandwidth_hz),
                    text=text,
                )
                audio.write(clip.samples.tobytes())
                pitch.write(clip.pitch.tobytes())
                if clip.envelope is not None:
                    first = envelopes.tell() // clip.envelope.shape[1] // 2
                    stored.frames = (first, first + len(clip.envelope))
                    envelopes.write(clip.envelope.astype("<f2").tobytes())
                index.clips.append(stored)
        if not index.clips:
            raise TimbrelError(f"no usable audio in {', '.join(map(str, inputs))}")
        (draft / corpus.INDEX).write_text(index.model_dump_json(exclude_none=True), "utf-8")
    return index
