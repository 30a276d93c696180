"""The driest real speech. Two of its eight speakers are held out."""

from collections.abc import Iterator

from recipes.corpora.sources import Source
from recipes.workshop import Workshop
from timbrel.text.transcripts import text_beside
from timbrel.training.data.prepare import Entry

KATHLEEN = Source(
    "rhasspy/dataset-voice-kathleen",
    "c51cb971036a127359b43c621f26ca5081eab13e",
    "CC0",
    "Rhasspy's Kathleen",
)
KERSTIN = Source(
    "rhasspy/dataset-voice-kerstin",
    "f73127135cf80d6ef52aef6af58c49774f4fd625",
    "CC0",
    "Rhasspy's Kerstin",
)
NATHALIE = Source(
    "rhasspy/dataset-voice-nathalie",
    "3b3e91f39d13e2e681d8937575efb9bd3b3d8f5c",
    "CC0",
    "Rhasspy's Nathalie",
)
NIST = Source(
    "usnistgov/intelligibility",
    "245d9a39d39f83303440e4383713fcae273e469e",
    "public domain",
    "NIST's Modified Rhyme Test recordings",
)
SAM = Source(
    "Sam-Accenture-Non-Binary-Voice/non-binary-voice-files",
    "33fa7fd7c16b7ae31cca0435f87865acbd3959d5",
    "Apache-2.0",
    "Sam, by Accenture",
)


def _nist(shop: Workshop, *speakers: str) -> Iterator[Entry]:
    folder = NIST.folder(shop.copies) / "mcvqoe/intelligibility/audio_clips"
    for speaker in speakers:
        yield from (Entry(path, speaker) for path in sorted(folder.glob(f"{speaker}_*.wav")))


def train(shop: Workshop) -> Iterator[Entry]:
    for path in sorted(KATHLEEN.folder(shop.copies).glob("data/*.wav"))[::2]:
        yield Entry(path, "kathleen", (text_beside(path) or "").strip())
    for path in sorted(KERSTIN.folder(shop.copies).glob("verified/*.flac"))[::2]:
        yield Entry(path, "kerstin")
    for path in sorted(SAM.folder(shop.copies).glob("voice_over_recordings/*.wav"))[::3]:
        yield Entry(path, "sam")
    yield from _nist(shop, "F1", "F3", "M3")


def held_out(shop: Workshop) -> Iterator[Entry]:
    for path in sorted(NATHALIE.folder(shop.copies).glob("verified/*.flac"))[::100]:
        yield Entry(path, "nathalie")
    yield from list(_nist(shop, "M4"))[::25]
