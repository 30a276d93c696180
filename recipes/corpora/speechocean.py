"""English by Mandarin speakers, half of them children, at 16 kHz. None is held out."""

from collections.abc import Iterator

from recipes.corpora.sources import Source
from recipes.workshop import Workshop
from timbrel.training.data.prepare import Entry

SPEECHOCEAN = Source(
    "jimbozhang/speechocean762",
    "613968e3b0b789fc33936fb5eba1973176ba7d11",
    "CC BY 4.0",  # as published on OpenSLR; this copy's README says only that any use is free
    "speechocean762 (Zhang et al., Interspeech 2021)",
)


def train(shop: Workshop) -> Iterator[Entry]:
    """Eight sentences of each speaker."""
    for speaker in sorted(SPEECHOCEAN.folder(shop.copies).glob("WAVE/*/")):
        yield from (Entry(path, speaker.name) for path in sorted(speaker.glob("*.WAV"))[:8])
