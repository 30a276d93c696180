"""Recorded music. None is held out."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from recipes.corpora.sources import Package, Source
from recipes.workshop import Workshop
from timbrel.audio.mono import mono_pieces
from timbrel.audio.read import AudioFile
from timbrel.training.data.corpus import RATE
from timbrel.training.data.prepare import Entry

HELLAND = Source(
    "tannerhelland/free-music",
    "f6bfe16f49feab2181075ab86b13b24740592aa6",
    "CC BY 4.0",
    "Music by Tanner Helland",
)
OPENCLONK = Package("openclonk-data", "8.1-3", "CC BY 3.0", "OpenClonk's music, by K-Pone")
SONIC_PI = Package("sonic-pi-samples", "3.2.2~repack-8", "CC0", "Sonic Pi's samples")
PIECE_S = 8


def _excerpts(shop: Workshop, paths: Iterable[Path], most: int) -> Iterator[Entry]:
    """Up to `most` stretches of 15 s from each file, with 15 s between them."""
    for path in sorted(paths):
        pieces = islice(mono_pieces(AudioFile(path, salvage=True), RATE, 15), 0, 2 * most, 2)
        speaker = f"music/{path.parent.name}-{path.stem}"
        yield from (shop.entry(piece, speaker, number) for number, piece in enumerate(pieces))


def recorded(shop: Workshop) -> Iterator[Entry]:
    yield from _excerpts(shop, HELLAND.folder(shop.copies).glob("[mo][pg][3g]/*.???"), 3)
    clonk = OPENCLONK.folder(shop.copies).glob("games/openclonk/Music.ocg/[!C]*.ogg")
    yield from _excerpts(shop, clonk, 5)
    for path in sorted(SONIC_PI.folder(shop.copies).glob("sonic-pi/samples/*.flac")):
        if path.stem.startswith(("loop", "guit")) and "printer" not in path.stem:
            loop = next(mono_pieces(AudioFile(path), RATE, PIECE_S))
            yield shop.entry(np.resize(loop, PIECE_S * RATE), "music/loops", path.stem)
