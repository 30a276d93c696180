"""Teaching the restorer an archive, from its damaged recordings alone. Needs the `adapt` extra."""

import math
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from timbrel import bundle
from timbrel.audio.buffer import Audio
from timbrel.audio.read import AudioFile
from timbrel.audio.recognise import audio_in
from timbrel.errors import TimbrelError
from timbrel.evaluation import distill_mos, perceptual
from timbrel.files import PathLike, staged_folder
from timbrel.runtime.engine.workers import core_count
from timbrel.runtime.restoration.restorer import Restorer
from timbrel.training.checkpoints.checkpoint import load_checkpoint
from timbrel.training.data.corpus import PITCH_HOP, RATE, Clip, Corpus
from timbrel.training.data.prepare import prepare_corpus
from timbrel.training.engine import loop
from timbrel.training.engine.hardware import Hardware
from timbrel.training.export.export import export_run
from timbrel.training.recipe import load_recipe

MOST_SECONDS = 2 * 3600  # of an archive's files, chosen at random
LEAST_SECONDS = 20
PIECE = 10 * RATE
HELD_OUT_ONE_IN, MOST_HELD_OUT = 8, 12  # pieces


@dataclass(frozen=True)
class Adaptation:
    """Distill-MOS on the audio held out: as recorded, and restored before and after adapting."""

    recorded: float
    before: float
    after: float

    @property
    def improved(self) -> bool:
        return self.after > self.before

    def __str__(self) -> str:
        verdict = "" if self.improved else " That is no better, so the weights are unchanged."
        return (
            f"MOS on audio held out: {self.recorded:.2f} as recorded, {self.before:.2f} "
            f"restored before adapting, {self.after:.2f} after.{verdict}"
        )


def _some_files(places: Sequence[Path]) -> list[Path]:
    files = [path for place in places for path in audio_in(place)]
    chosen, seconds = [], 0.0
    for index in np.random.default_rng(0).permutation(len(files)):
        chosen.append(files[index])
        try:
            seconds += AudioFile(files[index]).seconds
        except (TimbrelError, OSError):
            continue  # preparing the corpus reports it
        if seconds > MOST_SECONDS:
            break
    return sorted(chosen)


def _hold_out(corpus: Corpus) -> list[np.ndarray]:
    """Take some pieces from the corpus, and return their samples."""
    if (seconds := corpus.index.hours * 3600) < LEAST_SECONDS:
        raise TimbrelError(f"adapting needs {LEAST_SECONDS} s of audio or more, not {seconds:.0f}")
    pieces: list[Clip] = []
    for clip in corpus.index.clips:
        count = max(1, round(clip.length / PIECE))
        length = clip.length // count // PITCH_HOP * PITCH_HOP
        starts = clip.start + length * np.arange(count)
        pieces += [clip.model_copy(update={"start": int(at), "length": length}) for at in starts]
    step = max(HELD_OUT_ONE_IN, math.ceil(len(pieces) / MOST_HELD_OUT))
    held = pieces[1::step]
    del pieces[1::step]
    corpus.index.clips = pieces
    return [corpus.samples(clip, 0, clip.length) for clip in held]


def _mos(pieces: list[np.ndarray], model: PathLike | None, threads: int | None) -> float:
    """Not DNSMOS, which can rise while restored speech gets less natural."""
    audios = [Audio(piece, RATE) for piece in pieces]
    audios = list(map(Restorer(model, threads), audios)) if model else audios
    narrow = (soxr.resample(each.samples, each.rate, perceptual.RATE) for each in audios)
    return float(np.mean([distill_mos.mos(each) for each in narrow]))


def work_folder(output: PathLike) -> Path:
    """Where the run stays until the model is written."""
    return Path(f"{Path(output).resolve()}.unfinished")


def adapt(
    archive: PathLike | Sequence[PathLike],
    output: PathLike,
    minutes: float = 20,
    *,
    clean: PathLike | None = None,
    model: PathLike = "restorer",
    threads: int | None = None,
    salvage: bool = False,
    on_progress: Callable[[float, str], None] = lambda share, doing: None,
    on_problem: Callable[[Path, str], None] = lambda path, problem: None,
) -> Adaptation:
    """Write a model for `archive` into the new folder `output`, after `minutes` of learning.

    If the adapted model does not score better than `model`, the folder gets a copy of `model`.
    After an interruption, the same call goes on from the last checkpoint.
    """
    if not 0 < minutes < math.inf:
        raise TimbrelError(f"minutes must be more than 0, not {minutes}")
    start, recipe = bundle.open_bundle(model, "restorer"), load_recipe("restorer-dual")
    if start.manifest.network["kind"] != recipe.network.kind:
        raise TimbrelError("adapt takes compact restorers; use `timbrel train` for the paper's")
    places = [archive] if isinstance(archive, str | Path) else archive
    assert isinstance(places, Sequence)

    def on_file(path: Path, problem: str | None, share: float) -> None:
        on_progress(0, "preparing")
        if problem and not problem.startswith("kept"):  # transcripts play no part
            on_problem(path, problem)

    def corpus_of(sources: Sequence[PathLike], folder: Path) -> Corpus:
        files, cores = _some_files(list(map(Path, sources))), threads or core_count()
        prepare_corpus(files, folder, cores, salvage=salvage, on_file=on_file)
        return opened.enter_context(closing(Corpus(folder)))  # unmapped before it is deleted

    run = work_folder(output)
    if run.exists():
        load_checkpoint(run)  # it is deleted in the end, so it must be a run and nothing else
    with staged_folder(Path(output)) as draft, ExitStack() as opened:
        scratch = Path(opened.enter_context(tempfile.TemporaryDirectory(dir=draft)))
        recorded = corpus_of(places, scratch / "archive")
        held_out = _hold_out(recorded)
        loop.train(
            recipe,
            [recorded],
            run,
            clean=[corpus_of([clean or bundle.SPEECH], scratch / "clean")],
            init=str(start.folder),
            budget=loop.Budget(minutes=minutes),
            hardware=Hardware(threads=threads),
            on_report=lambda report: on_progress(report.spent, "learning"),
        )
        on_progress(1, "scoring")
        adapted = scratch / "model" / Path(output).resolve().name
        export_run(run, adapted, blend=str(start.folder))
        result = Adaptation(*(_mos(held_out, each, threads) for each in (None, model, adapted)))
        best = bundle.open_bundle(adapted) if result.improved else start
        for name in (bundle.MANIFEST, *best.manifest.checksums):
            shutil.copyfile(best.folder / name, draft / name)
        (draft / bundle.CARD).write_text(f"{best.card}\n{result}\n", "utf-8")
    shutil.rmtree(run)
    return result
