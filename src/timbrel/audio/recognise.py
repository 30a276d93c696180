"""Which files in a folder are audio."""

import mimetypes
from pathlib import Path

from timbrel.audio.container import open_path
from timbrel.errors import TimbrelError
from timbrel.files import find_files

_TYPES = mimetypes.MimeTypes()  # Python's own table, the same on every machine
_MEDIA = ".aac .aif .aiff .amr .bwf .caf .flac .m4a .m4b .mkv .mov .mp3 .mp4 .ogg .opus .wav .wma"


def is_audio(path: Path) -> bool:
    """True if the name claims audio, so that damage is reported, or if the content is audio."""
    if path.suffix.lower() in _MEDIA.split():
        return True
    if (_TYPES.guess_type(path.name)[0] or "").startswith(("text/", "image/")):
        return False
    try:
        with open_path(path):
            return True
    except (TimbrelError, OSError):
        return False


def audio_in(place: Path) -> list[Path]:
    """The file itself, or the audio in the folder."""
    if place.is_file():
        return [place]
    if not place.is_dir():
        raise TimbrelError(f"{place}: no such file or folder")
    if not (found := find_files(place, is_audio)):
        raise TimbrelError(f"{place}: found no audio")
    return found
