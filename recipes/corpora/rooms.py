"""Measured impulse responses. Three buildings are held out."""

from collections.abc import Iterator

import numpy as np

from recipes.corpora.sources import Source
from recipes.workshop import Workshop
from timbrel.audio.buffer import Audio, load
from timbrel.training.data.prepare import Entry

IR_LIBRARY = Source(
    "itsmusician/IR-Library",
    "07cbb6f8779a4a448d02355c355f0cef8916b78d",
    "MIT",
    "IR-Library, by Conner",
)
HELD_OUT = {"Arroyo House", "Colonial House", "Tall Coffee Shop"}


def _rooms(shop: Workshop, held_out: bool) -> Iterator[Entry]:
    for path in sorted(IR_LIBRARY.folder(shop.copies).glob("Rooms/**/*.wav")):
        if (path.parent.name in HELD_OUT) == held_out and "Tail Only" not in path.name:
            response, output = load(path), shop.audio / "rooms" / path.name
            first = np.atleast_2d(response.samples)[0, : 2 * response.rate]  # a mix would comb
            padded = np.pad(first, (0, 2 * response.rate - len(first)))
            Audio(padded, response.rate, response.details).save(output, overwrite=True)
            yield Entry(output, path.parent.name)


def train(shop: Workshop) -> Iterator[Entry]:
    return _rooms(shop, held_out=False)


def held_out(shop: Workshop) -> Iterator[Entry]:
    return _rooms(shop, held_out=True)
