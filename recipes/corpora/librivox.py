"""French poems, read by about fifteen volunteers. None is held out, since they are not named."""

from recipes.corpora.sources import Source
from recipes.workshop import Workshop
from timbrel.training.data.prepare import Entry

FLEURS = Source(
    "heitorchang/fleursdumal_librivox",
    "81961cf355fb139faecbe63d0f244017ee94b86b",
    "public domain",
    "Les Fleurs du mal, read by LibriVox volunteers",
)


def whole(shop: Workshop) -> list[Entry]:
    """Each poem as a speaker of its own."""
    paths = sorted(FLEURS.folder(shop.copies).glob("audio/*.mp3"))
    return [Entry(path, path.stem) for path in paths]


def train(shop: Workshop) -> list[Entry]:
    """Every third poem."""
    return whole(shop)[::3]
