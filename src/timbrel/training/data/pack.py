"""A corpus as Vorbis in a zip archive, small enough to send to another machine.

At these rates Opus harms a mel as much, and takes ten times as long to write.
"""

import io
from collections import Counter
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile

import numpy as np
import soundfile  # unlike PyAV, it is small enough to be sent along

from timbrel.errors import TimbrelError
from timbrel.training.data.corpus import AUDIO, INDEX, PITCH, RATE, Clip, Corpus, Index

KBPS, COMPRESSION = (32, 48, 64, 96), (0.9, 0.6, 0.35, 0.1)  # libsndfile's levels, on speech
OVERHEAD_KBPS = 3  # the pitch and the index
BLOCK = 10 * RATE
CODED = "audio.ogg"


def _in_turns(clips: list[Clip]) -> list[Clip]:
    """Ordered so that any first part shares its time evenly among the speakers."""
    so_far: Counter[str] = Counter()
    turns = []
    for clip in clips:
        turns.append(so_far[clip.speaker])
        so_far[clip.speaker] += clip.length
    return [clips[place] for place in np.argsort(turns, kind="stable")]


def pack_corpus(corpus: Corpus, archive: ZipFile, megabytes: float) -> str:
    """Returns a line that says what was kept."""
    if corpus.index.convention:
        raise TimbrelError("a corpus with predicted mels cannot be packed")
    kbps = 8000 * megabytes / (3600 * corpus.index.hours) - OVERHEAD_KBPS
    level = float(np.interp(0.9 * kbps, KBPS, COMPRESSION))
    coded, index, tracks, start = io.BytesIO(), Index(clips=[]), [], 0
    with soundfile.SoundFile(coded, "w", RATE, 1, format="OGG", compression_level=level) as file:
        for clip in _in_turns(corpus.index.clips):
            coming = (OVERHEAD_KBPS * start + KBPS[0] * clip.length) / RATE * 125
            if coded.tell() + coming > 1e6 * megabytes:
                break
            for first in range(0, clip.length, BLOCK):  # libvorbis overflows on a long write
                file.write(corpus.samples(clip, first, min(first + BLOCK, clip.length)))
            index.clips.append(clip.model_copy(update={"start": start}))
            tracks.append(corpus.track(clip))
            start += clip.length
    if not index.clips:
        raise TimbrelError(f"{megabytes} MB is too little for even one clip")
    archive.writestr(INDEX, index.model_dump_json(exclude_none=True), ZIP_LZMA)
    archive.writestr(PITCH, np.concatenate(tracks).tobytes(), ZIP_LZMA)
    archive.writestr(CODED, coded.getvalue())
    return (
        f"{len(index.clips)} of {len(corpus.index.clips)} clips, {index.hours:.2f} of "
        f"{corpus.index.hours:.2f} hours, as Vorbis at "
        f"{len(coded.getvalue()) / 125 / (start / RATE):.0f} kbit/s"
    )


def unpack_corpus(archive: ZipFile, folder: Path) -> None:
    for name in (INDEX, PITCH):
        archive.extract(name, folder)
    encoded = io.BytesIO(archive.read(CODED))
    with (folder / AUDIO).open("wb") as file:
        for block in soundfile.blocks(encoded, BLOCK, dtype="float32"):
            file.write(np.rint(block * 32768).clip(-32768, 32767).astype("<i2").tobytes())
