"""Real music, singing, laughter and noisy places, from sources that no model trains on.

Their licences would not allow that.
"""

from collections.abc import Iterator

from recipes.corpora.music import excerpts
from recipes.corpora.sources import Package, Source
from recipes.workshop import Workshop
from timbrel.training.data.prepare import Entry

DRASCULA = Package("drascula-music", "1.0+ds4-2", "its own", "Drascula's music, by Alcachofa Soft")
OPSOUND = Package("asterisk-moh-opsound-wav", "2.03-1.1", "CC BY-SA 3.0", "Opsound's hold music")
SCRATCH = Package("scratch", "1.4.0.6~dfsg1-6.1", "CC BY-SA 3.0", "Scratch's sounds, by MIT")
OFFICE = Package("libreoffice-common", "4:7.4.7-1+deb12u14", "MPL-2.0", "LibreOffice's gallery")
JAMENDO = Source(
    "f90/jamendolyrics",
    "6e54911444920137abe6fa81d4b4303dff7c73fe",
    "Creative Commons, song by song",
    "JamendoLyrics (Durand, Stoller and Ewert)",
)
FISH = Package("fillets-ng-data-nl", "1.0.1-1.1", "GPL-2.0", "Fish Fillets' Dutch actors")
MOODIST = Source(
    "remvze/moodist",
    "983f7412e8cd054e76d156977c563da2028e4428",
    "CC0 and Pixabay's",
    "Moodist's sounds",
)
PLACES = {
    *("busy-street", "traffic", "road", "highway", "crowd", "construction-site", "birds"),
    *("office", "restaurant", "library", "subway-station", "inside-a-train", "airplane"),
    *("laundry-room", "washing-machine", "dryer", "ceiling-fan", "keyboard", "boiling-water"),
}


def sounds(shop: Workshop) -> Iterator[Entry]:
    scratch = SCRATCH.folder(shop.copies) / "scratch/Media/Sounds"
    music = [
        *sorted(DRASCULA.folder(shop.copies).glob("scummvm/drascula/audio/*.ogg"))[::2],
        *OPSOUND.folder(shop.copies).glob("asterisk/moh/*.wav"),
        *JAMENDO.folder(shop.copies).glob("mp3/*.mp3"),
        *scratch.glob("Music Loops/*"),
    ]
    singing = [
        path for path in scratch.glob("Vocals/*") if not path.stem.startswith(("Beat", "Ya"))
    ]
    other = [
        *scratch.glob("Human/Laugh*"),
        *OFFICE.folder(shop.copies).parent.rglob("applause.wav"),
    ]
    for label, paths in {"music": music, "singing": singing, "other": other}.items():
        yield from excerpts(shop, paths, label, 2)


def acted(shop: Workshop) -> Iterator[Entry]:
    paths = sorted(FISH.folder(shop.copies).glob("games/fillets-ng/sound/*/nl/*.ogg"))
    return (Entry(path, path.parent.parent.name) for path in paths[::20])


def places(shop: Workshop, most: int = 2) -> Iterator[Entry]:
    paths = sorted(MOODIST.folder(shop.copies).glob("public/sounds/*/*.mp3"))
    return excerpts(shop, [path for path in paths if path.stem in PLACES], "place", most)
