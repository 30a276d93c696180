"""Audio held in memory."""

from pathlib import Path

import numpy as np

from timbrel.audio.read import AudioFile
from timbrel.files import PathLike


def load(path: PathLike) -> tuple[np.ndarray, int]:
    f = AudioFile(Path(path))
    return np.concatenate(list(f.blocks()), axis=1), f.rate
