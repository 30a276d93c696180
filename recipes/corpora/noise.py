"""Recorded noise: ESC-10, weather, effects, and the noise floors in Common Voice's pauses.

ESC-10's fifth fold is held out, and so are the floors of Common Voice's held-out speakers.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from recipes.corpora import common_voice
from recipes.corpora.pauses import FRAME, levels_db
from recipes.corpora.sources import Source
from recipes.workshop import Workshop
from timbrel.training.data.corpus import Corpus
from timbrel.training.data.prepare import Entry

ESC10 = Source(
    "karolpiczak/ESC-10",
    "553c8f1743b9dba6b282e1323c3ca8fa76923448",
    "CC BY 3.0",
    "ESC-10, by Karol J. Piczak",
)
AMBIENT = Source(
    "Muges/ambientsounds",
    "7ef9aefeeed93c37bca3cdb246a982dd1afce2f0",
    "CC BY and CC0",
    "Freesound recordings by D W, Corsica_S, mystiscool, RHumphries, inchadney and felix.blume",
)
EFFECTS = Source(
    "AntumMT/mod-sounds",
    "a002ea8e3b254081101ebe5372bdfe4e473dce48",
    "CC0 and CC BY",
    "Sound effects gathered by Jordan Irwin, whose sources.md names each author",
)
# Those under other licences, and those that are music or a voice.
NOT_NOISE = re.compile(
    r"duck|ghost|giraffe|lava|loon|robot|toucan|swan|node_|tool_|entity"
    r"|piano|song|laugh|church|undead|zombie|vomit"
)
LEAST_FRAMES = 35  # a floor lasts 0.7 s or more


def _longest_pause(samples: np.ndarray) -> np.ndarray:
    """The longest stretch that is 25 dB under the speech, and is not gated to silence."""
    db = levels_db(samples)
    quiet = (db < np.quantile(db, 0.95) - 25) & (db > -75)
    edges = np.flatnonzero(np.diff(np.pad(quiet, 1))).reshape(-1, 2)
    start, stop = max(edges, key=np.ptp, default=(0, 0))
    return samples[(start + 5) * FRAME : max(0, stop - 5) * FRAME]  # an end may hold a word's edge


def _floors(shop: Workshop, speech: Corpus) -> Iterator[Entry]:
    for clip in speech.index.clips:
        pause = _longest_pause(speech.samples(clip, 0, clip.length))
        if len(pause) >= LEAST_FRAMES * FRAME:
            yield shop.entry(pause * (0.5 / abs(pause).max()), f"floors/{clip.speaker}", 0)


def _esc10(shop: Workshop, folds: str) -> Iterable[Entry]:
    paths = sorted(ESC10.folder(shop.copies).glob(f"*/[{folds}]-*.ogg"))
    return (Entry(path, path.stem) for path in paths)


def train(shop: Workshop) -> Iterator[Entry]:
    yield from _esc10(shop, "1234")
    yield from (Entry(p, p.stem) for p in sorted(AMBIENT.folder(shop.copies).glob("*.ogg")))
    yield from _floors(shop, Corpus(shop.corpus(common_voice.train)))


def effects(shop: Workshop) -> Iterator[Entry]:
    """Animals, doors, motors and tools."""
    paths = sorted(EFFECTS.folder(shop.copies).glob("sounds/*.ogg"))
    return (
        Entry(path, path.stem.split("_")[1]) for path in paths if not NOT_NOISE.search(path.stem)
    )


def held_out(shop: Workshop) -> Iterator[Entry]:
    yield from _esc10(shop, "5")
    yield from _floors(shop, Corpus(shop.corpus(common_voice.held_out)))
