"""Who speaks in each file, for plain folders and LJSpeech, VCTK, LibriSpeech and LibriTTS."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

_SPEAKER_IN_NAME = re.compile(
    r"(\d+)-\d+-\d{4}"  # LibriSpeech
    r"|(\d+)_\d+_\d{6}_\d{6}"  # LibriTTS
    r"|([ps]\d+)_\d{3}(?:_mic\d)?"  # VCTK
    r"|(LJ)\d{3}-\d{4}",  # LJSpeech
    re.IGNORECASE,
)
_NOBODY = re.compile(r"(wav|flac|mp3|audio|clip|recording)s?", re.IGNORECASE)


def named_folder[Folder: Path | PurePosixPath](folder: Folder) -> Folder:
    """The folder, or its parent if its name, like `wavs`, says only what it holds."""
    return folder.parent if _NOBODY.fullmatch(folder.name) and folder.parent.name else folder  # type: ignore[return-value]


def speakers_of(files: Sequence[Path], roots: Sequence[Path]) -> list[str]:
    """The speaker named in each file's name, or else its folder, from where the roots part."""

    def folder_of(path: Path) -> Path:
        return named_folder(Path(os.path.abspath(path if path.is_dir() else path.parent)))  # noqa: PTH100

    levels = zip(*(folder_of(root).parent.parts for root in roots), strict=False)
    top = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, levels))
    folders = ["/".join(folder_of(file).parts[top:]) for file in files]
    matches = [_SPEAKER_IN_NAME.fullmatch(file.stem) for file in files]
    names = [next(filter(None, match.groups())).lower() if match else "" for match in matches]
    # People name their own recordings as LJSpeech's are, so in several folders it is no one voice.
    copied = len({folder for folder, name in zip(folders, names, strict=True) if name == "lj"}) > 1
    return [
        folder if not name or (copied and name == "lj") else name
        for folder, name in zip(folders, names, strict=True)
    ]


def is_second_microphone(path: Path) -> bool:
    """VCTK holds most takes twice."""
    return "_mic2" in path.stem and path.with_stem(path.stem.replace("_mic2", "_mic1")).exists()
