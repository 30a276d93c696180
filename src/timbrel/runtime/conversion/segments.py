"""Cutting a recording at its pauses into segments that a converter takes whole."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from timbrel.audio.source import Source
from timbrel.dsp.level import frame_levels, typical_of
from timbrel.dsp.logmel import to_log_mel
from timbrel.dsp.melspec import FFT, HOP
from timbrel.dsp.stft import stft
from timbrel.mels.spectrogram import spans
from timbrel.mels.storage import Header
from timbrel.runtime.engine.stages import Frames, cut, joined, length

SHORTEST, LONGEST = 400, 1300  # frames of a segment: about 4 to 14 seconds
GAP = 15  # frames over which a pause is judged
SILENT = -13.0  # the level of 24-bit rounding
QUIETER = 1.5  # nepers by which a segment's speech may lie under that of the ones before


def frames_of(source: Source, header: Header) -> Iterator[Frames]:
    """Each frame's `log_mel`, `level`, and the hop of `samples` at its centre."""
    for span in spans(source, header):
        log_mel = to_log_mel(stft(span), header.convention)
        samples = span[FFT // 2 :][: len(log_mel) * HOP].reshape(-1, HOP)
        yield {"log_mel": log_mel, "level": frame_levels(log_mel), "samples": samples}


def _cut_at_pauses(blocks: Iterable[Frames]) -> Iterator[tuple[Frames, bool]]:
    held: Frames = {}
    for block in blocks:
        held = joined([held, block])
        while length(held) > LONGEST + SHORTEST:  # so that the last segment is no scrap
            around = np.convolve(held["level"][SHORTEST:LONGEST], np.hanning(GAP), "valid")
            place = SHORTEST + GAP // 2 + int(around.argmin())
            yield cut(held, 0, place), False
            held = cut(held, place)
    yield held, True


def segments(blocks: Iterable[Frames]) -> Iterator[tuple[Frames, float, bool]]:
    """Each segment, the level of speech in or before it, and whether it is the last."""
    recent: deque[np.ndarray] = deque(maxlen=30)
    for segment, last in _cut_at_pauses(blocks):
        recent.append(segment["level"])
        lately = typical_of(np.concatenate(recent))
        yield segment, max(typical_of(segment["level"]), lately - QUIETER, SILENT + 4), last
