"""A corpus as Opus in a zip archive, small enough to send to another machine."""

import io
from collections import Counter
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile

import numpy as np
import soundfile  # unlike PyAV, it is small enough to be sent along

from timbrel.errors import TimbrelError
from timbrel.training.data.corpus import AUDIO, INDEX, PITCH, RATE, Clip, Corpus, Index

LEAST_KBPS, MOST_KBPS = 32, 96
OVERHEAD_KBPS = 3  # the pitch, the index and Ogg's pages
BLOCK = 60 * RATE


def _chosen(clips: list[Clip], most_seconds: float) -> list[Clip]:
    """As many as fit, with the time shared evenly among the speakers."""
    so_far: Counter[str] = Counter()
    turns = []
    for clip in clips:
        turns.append(so_far[clip.speaker])
        so_far[clip.speaker] += clip.length
    order = np.argsort(turns, kind="stable")
    fitting = np.cumsum([clips[place].length for place in order]) <= most_seconds * RATE
    return [clips[place] for place in sorted(order[fitting])]


def _encoded(corpus: Corpus, clips: list[Clip], kbps: float) -> bytes:
    # libsndfile maps the levels from 0 to 1 onto 256 to 6 kbit/s.
    settings = {"format": "OGG", "subtype": "OPUS", "compression_level": (256 - kbps) / 250}
    with soundfile.SoundFile(encoded := io.BytesIO(), "w", RATE, 1, **settings) as file:
        for clip in clips:
            file.write(corpus.samples(clip, 0, clip.length))
    return encoded.getvalue()


def pack_corpus(corpus: Corpus, archive: ZipFile, megabytes: float) -> str:
    """Returns a line that says what was kept."""
    if corpus.index.convention:
        raise TimbrelError("a corpus with predicted mels cannot be packed")
    kilobits = 8000 * megabytes
    clips = _chosen(corpus.index.clips, kilobits / (LEAST_KBPS + OVERHEAD_KBPS))
    if not clips:
        raise TimbrelError(f"{megabytes} MB is too little for even one clip")
    starts = np.cumsum([0, *(clip.length for clip in clips)]).tolist()
    kbps = min(kilobits / (starts[-1] / RATE) - OVERHEAD_KBPS, MOST_KBPS)
    moved = [c.model_copy(update={"start": at}) for c, at in zip(clips, starts, strict=False)]
    index = Index(clips=moved)
    archive.writestr(INDEX, index.model_dump_json(exclude_none=True), ZIP_LZMA)
    archive.writestr(PITCH, np.concatenate(list(map(corpus.track, clips))).tobytes(), ZIP_LZMA)
    archive.writestr("audio.opus", _encoded(corpus, clips, kbps))
    return (
        f"{len(clips)} of {len(corpus.index.clips)} clips, {index.hours:.2f} of "
        f"{corpus.index.hours:.2f} hours, as Opus at {kbps:.0f} kbit/s"
    )


def unpack_corpus(archive: ZipFile, folder: Path) -> None:
    for name in (INDEX, PITCH):
        archive.extract(name, folder)
    encoded = io.BytesIO(archive.read("audio.opus"))
    with (folder / AUDIO).open("wb") as file:
        for block in soundfile.blocks(encoded, BLOCK, dtype="float32"):
            file.write(np.rint(block * 32768).clip(-32768, 32767).astype("<i2").tobytes())
