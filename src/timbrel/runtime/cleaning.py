"""Restoring recordings of a voice, where their noise would be copied along with it."""

from collections.abc import Sequence
from itertools import islice

from timbrel.audio.buffer import Audio
from timbrel.audio.mono import mono_pieces
from timbrel.audio.source import Source
from timbrel.errors import about
from timbrel.runtime.diagnostics.diagnosis import Diagnosis
from timbrel.runtime.diagnostics.inspection import inspect
from timbrel.runtime.restoration.restorer import Restorer

type Named = tuple[object, Source]

LEAST_SNR_DB = 28
PIECE_S, MOST_S = 10, 60  # of long recordings, pieces spread evenly are restored


def _is_noisy(diagnosis: Diagnosis) -> bool:
    track = max(diagnosis.tracks, key=lambda each: each.speech_db or -200)
    seconds = track.seconds_of()
    if track.speech_db is None or seconds["singing"] > seconds["speech"] / 2:
        return False
    return track.speech_db - (track.noise_db or -200) < LEAST_SNR_DB


def cleaned(recordings: Sequence[Named], threads: int | None) -> list[Named]:
    """The clean ones as they are, and in the place of the noisy ones, restored pieces."""
    kept, noisy, seconds = [], [], 0.0
    for name, source in recordings:
        with about(name):
            diagnosis = inspect(source)
        if _is_noisy(diagnosis):
            noisy.append((name, source))
            seconds += diagnosis.seconds
        else:
            kept.append((name, source))
    if noisy:
        restorer = Restorer(threads=threads, isolate=True)
        rate, step = restorer.networks.rate, 1 + int(seconds / MOST_S)
        pieces = ((name, x) for name, each in noisy for x in mono_pieces(each, rate, PIECE_S))
        kept += [(name, restorer(Audio(x, rate))) for name, x in islice(pieces, 0, None, step)]
    return kept
