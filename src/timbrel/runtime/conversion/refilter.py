"""Synthesis from the input's own excitation, at a new pitch and with a new envelope."""

import numpy as np

from timbrel.dsp.excitation import BANDS, SUBFRAMES
from timbrel.dsp.logmel import NATIVE, spreading, to_log_mel
from timbrel.dsp.voice import harmonic_spans, mean_over, without_harmonics
from timbrel.runtime.engine.stages import Clock, Frames, Overlapped, Stage
from timbrel.runtime.engine.workers import Workers
from timbrel.runtime.vocoding.synthesis import (
    DRAFT_CONTEXT,
    DRAFT_INPUTS,
    HOPS_CONTEXT,
    draft,
    hops,
)


def _drafted(frames: Frames) -> Frames:
    spectrum = draft(frames)
    drafted = without_harmonics(to_log_mel(spectrum), frames["pitch"])
    return {"spectrum": spectrum, "drafted": drafted}


def _refiltered(frames: Frames) -> Frames:
    gains = spreading(NATIVE)(np.exp(frames["target"] - frames["drafted"]))
    return {"spectrum": frames["spectrum"] * gains}


def _sounded(frames: Frames) -> Frames:
    return {"samples": hops(frames["spectrum"])}


def smoothed_controls(controls: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """Each as its mean over one spacing of the harmonics of `pitch`.

    Between those they say nothing of the voice, and that is where the new harmonics may fall.
    """
    spans = harmonic_spans(pitch).repeat(SUBFRAMES, axis=0)

    def mean(logs: np.ndarray) -> np.ndarray:
        native = logs.reshape(-1, BANDS).repeat(2, axis=1).astype(np.float64)
        smooth = mean_over(native, spans)
        return ((smooth[:, ::2] + smooth[:, 1::2]) / 2).reshape(logs.shape)

    pulse, turn, noise = np.moveaxis(controls, 1, 0)
    pulses, lift = mean(pulse), 1 - turn.min()
    turns = np.exp(mean(pulse + np.log(turn + lift)) - pulses) - lift  # weighted by the pulses
    return np.stack([pulses, turns, mean(noise)], axis=1, dtype=np.float32)


def refiltered_controls(frames: Frames) -> Frames:
    """Bring the draft near its `target` beforehand. A live stream cannot wait for this."""
    change = frames["target"] - frames["envelope"]
    gain = (change[:, ::2] + change[:, 1::2]) / 2
    controls = frames["controls"].copy()
    controls[:, ::2] += gain[:, None, None]  # of the pulses and of the noise
    return {"controls": controls, "pitch": frames["pitch"], "target": frames["target"]}


def drafting(workers: Workers) -> list[Stage]:
    """From the input's analysis, with a new `pitch`, to a `spectrum`."""
    return [Clock(), Overlapped(_drafted, DRAFT_INPUTS, DRAFT_CONTEXT, workers)]


def refiltering(workers: Workers) -> list[Stage]:
    """From that and a `target` envelope to `samples`."""
    return [_refiltered, Overlapped(_sounded, ["spectrum"], HOPS_CONTEXT, workers)]
