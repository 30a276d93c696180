"""Evening out the speakers in a recording, and setting its loudness."""

from collections.abc import Iterator

import numpy as np

from timbrel.audio.buffer import Audio, as_audio
from timbrel.audio.mastering import Finish, Mastered
from timbrel.audio.source import Source
from timbrel.audio.spool import Derived, placed
from timbrel.dsp.levelling import gains_db
from timbrel.dsp.loudness import FRAME_S, frame_powers
from timbrel.files import PathLike
from timbrel.runtime.diagnostics.inspection import inspect


def levelled(source: Source) -> Source:
    """Speakers on tracks of their own are also brought to each other. Music alone is left."""
    powers, size = frame_powers(source.blocks(), source.rate), round(FRAME_S * source.rate)
    middles = (np.arange(powers.shape[1]) + 0.5) * size
    tracks = inspect(source).tracks
    speech, music = [], []
    for track in tracks:
        spans = np.searchsorted([span.start for span in track.timeline], middles / source.rate) - 1
        speech.append(np.array([span.speech for span in track.timeline])[spans])
        music.append(
            np.array([span.name in ("music", "singing") for span in track.timeline])[spans]
        )
    heard = [powers[list(track.channels)].sum(axis=0) for track in tracks]
    found = gains_db(np.concatenate(heard), np.concatenate(speech)).reshape(len(tracks), -1)
    found[np.array(music)] = 0
    gains = np.ones(powers.shape)
    for track, own in zip(tracks, found, strict=True):
        gains[list(track.channels)] = 10 ** (own / 20)

    def blocks() -> Iterator[np.ndarray]:
        for first, block in placed(source.blocks()):
            places = first + np.arange(block.shape[1])
            yield block * np.array([np.interp(places, middles, own) for own in gains], np.float32)

    return Derived(source.rate, source.channels, blocks)


def finish(
    audio: Audio | PathLike,
    loudness: float | None = None,
    level: bool = False,
    true_peak: float | None = None,
) -> Audio:
    """With `level`, even out the speakers. Then set the loudness in LUFS, under a true peak."""
    audio, wanted = as_audio(audio), Finish(loudness, true_peak, level)
    source = levelled(audio) if level else audio
    mastered = Mastered(source, wanted, None, layout=audio.details.layout)
    return Audio.of_blocks(mastered.blocks(), audio.rate, audio.details)
