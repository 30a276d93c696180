"""Who speaks in each file of a dataset, told from the way the dataset names its files."""

import re
from pathlib import Path

_SPEAKER_IN_NAME = re.compile(
    r"(\d+)-\d+-\d+"  # LibriSpeech
    r"|(\d+)_\d+_\d+_\d+"  # LibriTTS
    r"|([ps]\d+)_\d{3}(?:_mic\d)?"  # VCTK
    r"|(LJ)\d{3}-\d{4}",  # LJSpeech
    re.IGNORECASE,
)


def speaker_of(path: Path, root: Path) -> str:
    """The speaker named in the file's name, or else the folder that holds the file."""
    if match := _SPEAKER_IN_NAME.fullmatch(path.stem):
        return next(filter(None, match.groups())).lower()
    return path.parent.relative_to(root).as_posix()
