"""Leaving a loud sound alone where it may be a laugh or a second talker, and the network cuts it.

Such a sound can be too brief for the timeline. Where the network cuts nothing, nothing changes.
"""

import numpy as np

from timbrel.context import Context
from timbrel.dsp.arrays import windows
from timbrel.dsp.level import NOMINAL, frame_levels
from timbrel.runtime.engine.stages import Frames

NEEDS, CONTEXT = ("log_mel", "level", "source", "coherence", "doubt"), Context(8, 8)
CUT = (0.7, 1.2)  # nepers, between which a frame's fall comes to be a hole
LOUD = (-1.8, -1.3)  # and its level over the speech's comes to count
VOICE_BANDS = 40  # to 1.5 kHz, which holds most of a voice and little of a bird or a clatter


def spared(frames: Frames) -> Frames:
    """The prediction, with the input in the place of each hole."""
    log_mel, source = frames["log_mel"], frames["source"] - frames["level"]
    given, left = (frame_levels(each[:, :VOICE_BANDS]) for each in (source, log_mel))
    holes = np.interp(given - left, CUT, (0, 1)) * frames["doubt"]
    holes *= np.interp(given - NOMINAL, LOUD, (0, 1))
    share = windows(windows(np.pad(holes, CONTEXT.lookahead), 11).max(axis=1), 7).mean(axis=1)
    share = share[:, None].astype(np.float32)
    return frames | {
        "log_mel": log_mel + share * (source - log_mel),
        "coherence": np.maximum(frames["coherence"], share),
    }
