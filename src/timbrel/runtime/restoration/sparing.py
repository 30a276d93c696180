"""Leaving a loud sound alone where it may be a laugh or a second talker, and the network cuts it.

Such a sound can be too brief for the timeline. Where the network cuts nothing, nothing changes.
"""

import numpy as np

from timbrel.context import Context
from timbrel.dsp.arrays import windows
from timbrel.dsp.level import NOMINAL, FadingSums, frame_levels
from timbrel.runtime.engine.stages import Frames

NEEDS, CONTEXT = ("log_mel", "level", "source", "coherence", "doubt"), Context(8, 8)
CUT = (0.7, 1.2)  # nepers, between which a frame's fall comes to be a hole
LOUD = (-1.8, -1.3)  # and its level over the speech's comes to count
VOICE_BANDS = 40  # to 1.5 kHz, which holds most of a voice and little of a bird or a clatter
USUAL_CUT = (0.35, 0.55)  # the mean fall of sure speech, between which a fall stops being a sign
MEMORY, ASSUMED = 1000, 5  # frames of that mean; and loud, uncut ones that it always counts


def _levels(frames: Frames) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The input at the prediction's level, and each frame's fall and loudness, (frames,)."""
    source = frames["source"] - frames["level"]
    given, left = (frame_levels(each[:, :VOICE_BANDS]) for each in (source, frames["log_mel"]))
    return source, given - left, np.interp(given - NOMINAL, LOUD, (0, 1))


class Doubting:
    """Takes the `doubt` away where the network has been cutting even what is surely speech.

    Such a recording is strongly coloured, and its loudest resonances pass for laughs.
    """

    def __init__(self) -> None:
        self._sums = FadingSums(np.zeros(2), MEMORY)

    def __call__(self, frames: Frames) -> Frames:
        _, fall, loud = _levels(frames)
        sure = loud * (1 - frames["doubt"])
        falls, heard = self._sums(np.stack([sure * fall.clip(0, CUT[1]), sure], 1)).T
        kept = np.interp(falls / (heard + ASSUMED), USUAL_CUT, (1, 0))
        return frames | {"doubt": frames["doubt"] * kept}


def spared(frames: Frames) -> Frames:
    """The prediction, with the input in the place of each hole."""
    log_mel, (source, fall, loud) = frames["log_mel"], _levels(frames)
    holes = np.interp(fall, CUT, (0, 1)) * loud * frames["doubt"]
    share = windows(windows(np.pad(holes, CONTEXT.lookahead), 11).max(axis=1), 7).mean(axis=1)
    share = share[:, None].astype(np.float32)
    return frames | {
        "log_mel": log_mel + share * (source - log_mel),
        "coherence": np.maximum(frames["coherence"], share),
    }
