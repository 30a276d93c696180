"""Choosing between the input's own spectrum and synthesis, by the predicted coherence."""

from functools import partial

import numpy as np

from timbrel.context import Context
from timbrel.dsp.level import NOMINAL, frame_levels
from timbrel.dsp.logmel import TINY
from timbrel.dsp.melspec import MelSpec
from timbrel.runtime.engine.stages import Frames, Overlapped, Stage
from timbrel.runtime.engine.workers import Workers
from timbrel.runtime.restoration.features import band_room_tone

# The coherences between which synthesis gives way to the input, for a frame and for a band in it.
SOUND_FRAME, SOUND_BAND = (0.9, 0.95), (0.1, 0.3)
NEAR, LATELY = Context(10, 8), Context(700, 8)  # the frames over which the input's state is judged
# The coherences of late between which speech comes to count as clean. Under them, synthesis sounds
# better than the input; they lie close, since a mixture of the two sounds worse than either.
CLEAN_SPEECH = 0.86, 0.88
NOISY = 0.35, 0.2  # and the mean nepers of noise that it could not keep, which would come and go
NOISE_HEARD = Context(240, 8)  # shorter, so that hiss goes from the first words
DRYING = 0.3  # nepers that such speech keeps over the model's
FAINT = 1.6, 2.6  # and over room tone: in a pause, and near speech
ACTIVE = 0.2, 0.4  # the loudness near those, as a share of that of late
INTRUDING = 0.8, 0.4  # falls nearby: at the first a knock or a bark goes, at the other nothing
QUIET = NOMINAL - 2  # the level under which no fall counts
SLIGHT = 0.15  # nepers; where the input is kept, a smaller change than this is not worth making
POWER = 0.8  # of its size, by which a band's coherence counts
LOST = 0.7  # nepers by which a band that the input has lost is under its prediction
SUMMED_AT_ONCE = 1 << 16  # frames; each is only four numbers


def trusting(spec: MelSpec, workers: Workers) -> list[Stage]:
    """They add `keep`, (frames, bands), and put `log_mel` at the input's level."""
    judging = Overlapped(
        _judged, ("sound", "total", "noise", "fall"), LATELY, workers, SUMMED_AT_ONCE
    )
    return [partial(_summed, spec=spec), judging, partial(_trusted, spec=spec)]


def _summed(frames: Frames, spec: MelSpec) -> Frames:
    """Each frame's `total` loudness, and how much of that is `sound`.

    Its `noise` is the mean of the nepers that each band must lose, and its `fall` is its sum's.
    """
    source, log_mel = frames["source"], frames["log_mel"] + frames["level"]
    loudness = np.exp(POWER * np.minimum(log_mel, source))
    loudness *= log_mel - source < LOST  # such a band does not count
    allowed = np.maximum(log_mel + DRYING, frames["level"] + band_room_tone(spec) + FAINT[0])
    left = np.maximum(frame_levels(np.minimum(source, allowed)), frames["level"][:, 0] + QUIET)
    return frames | {
        "log_mel": log_mel,
        "noise": (source - allowed).clip(min=0).mean(axis=1),
        "fall": (frame_levels(source) - left).clip(min=0),
        "sound": (loudness * frames["coherence"]).sum(axis=1),
        "total": (loudness + TINY).sum(axis=1),
    }


def _mean(values: np.ndarray, context: Context) -> np.ndarray:
    """(frames,) -> (frames, 1)."""
    before, after = context.left_context, context.lookahead
    window = np.hanning(2 * before + 3)[1 + before - after : -1]
    return np.convolve(values, window / window.sum())[after:-before, None]


def _judged(frames: Frames) -> Frames:
    """Each (frames, 1): how far it is `trusted`, `clean` and `undisturbed`; and `faint`."""
    sound, total, sound_lately, total_lately = (
        _mean(frames[name], context) for context in (NEAR, LATELY) for name in ("sound", "total")
    )
    noiseless = _ramp(_mean(frames["noise"], NOISE_HEARD), NOISY)
    return {
        "trusted": _ramp(sound / total, SOUND_FRAME),
        "clean": _ramp(sound_lately / total_lately, CLEAN_SPEECH) * noiseless,
        "undisturbed": _ramp(_mean(frames["fall"], NEAR), INTRUDING),
        "faint": np.interp(total / total_lately, ACTIVE, FAINT).astype(np.float32),
    }


def _ramp(x: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    """0 at the first end and 1 at the other."""
    return ((x - ends[0]) / (ends[1] - ends[0])).clip(0, 1).astype(np.float32, copy=False)


def _trusted(frames: Frames, spec: MelSpec) -> Frames:
    """`keep` is 1 where the input's own spectrum is to be used.

    A sound band among damaged ones is not kept: patches of two phases sound rougher than either.
    Speech that has been clean for a while also keeps its own faint floor and room.
    """
    source, log_mel, clean = frames["source"], frames["log_mel"], frames["clean"]
    faint = np.minimum(source, frames["level"] + band_room_tone(spec) + frames["faint"])
    spared = np.maximum(log_mel + (source - log_mel).clip(0, DRYING), faint)
    spared += frames["undisturbed"] * (source - spared).clip(min=0)  # a burst is like a click
    keep = np.maximum(
        frames["trusted"] * _ramp(frames["coherence"], SOUND_BAND),
        clean * _ramp(abs(spared - source), (LOST, SLIGHT)),
    )
    return frames | {"log_mel": log_mel + clean * (spared - log_mel), "keep": keep}
