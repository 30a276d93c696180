"""Which files in a folder are audio."""

import mimetypes
from pathlib import Path

from timbrel.audio.container import has_picture, open_path
from timbrel.errors import TimbrelError
from timbrel.files import find_files

_TYPES = mimetypes.MimeTypes()  # Python's own table, the same on every machine
_SOUND = ".aac .ac3 .aif .aifc .aiff .amr .ape .au .bwf .caf .flac .m4a .m4b .mka .mp2 .mp3 .oga"
_SOUND += " .ogg .opus .rf64 .w64 .wav .wma .wv"
_VIDEO = ".3gp .asf .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .vob .webm .wmv"


def is_audio(path: Path) -> bool:
    """True if the name claims audio, so that damage is reported, or if the content is audio."""
    if path.suffix.lower() in f"{_SOUND} {_VIDEO}".split():
        return True
    if (_TYPES.guess_type(path.name)[0] or "").startswith(("text/", "image/")):
        return False
    try:
        with open_path(path):
            return True
    except TimbrelError:
        return not path.exists()
    except OSError:
        return True


def is_video(path: Path) -> bool:
    if path.suffix.lower() in _SOUND.split():
        return False
    try:
        with open_path(path) as (container, _):
            return has_picture(container)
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
