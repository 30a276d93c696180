"""The stages from a vocoder network's outputs to samples, for each kind of head."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from timbrel.context import Context
from timbrel.dsp import excitation, projection
from timbrel.dsp.logmel import NATIVE, sharpened
from timbrel.dsp.melspec import MelSpec
from timbrel.dsp.stft import istft
from timbrel.runtime.engine.stages import Clock, Frames, Overlapped, Stage
from timbrel.runtime.engine.workers import Workers

type Quality = Literal["fast", "balanced", "best"]
PROJECTION_STEPS = {"fast": 0, "balanced": 6, "best": 600}
STEPS_AT_ONCE = 40  # in one stage, since the context that it does again grows with its steps
DRAFT_INPUTS = ("pitch", "phase", "controls", "position")
DRAFT_CONTEXT = excitation.context()
HOPS_CONTEXT = Context(1, 2)
VOICING_BANDS = slice(2, 14)  # of the vocoder's controls: 100 to 850 Hz
MARGIN = 6  # frames that a stream puts at each end, which are all that the edges spoil


def draft(frames: Frames, spec: MelSpec = NATIVE) -> np.ndarray:
    pitch, phase, controls, position = (frames[name] for name in DRAFT_INPUTS)
    return excitation.draft(pitch, phase, controls, position, spec)


def voicing_of(controls: np.ndarray, by_power: bool = False) -> np.ndarray:
    """(frames,): the pulses' share of the low bands' power, as a mean over bands or of the sum."""
    pulse, _, noise = controls[:, :, 0, VOICING_BANDS].swapaxes(0, 1)
    weights = np.exp(2 * np.logaddexp(pulse, noise, dtype=np.float64)) if by_power else None
    return 0.5 + 0.5 * np.average(np.tanh(pulse - noise), 1, weights).astype(np.float32)


def hops(spectrum: np.ndarray) -> np.ndarray:
    """(..., frames, bins) -> (..., frames, hop): the samples from each frame's centre onwards."""
    hop = spectrum.shape[-1] // 2
    return istft(spectrum)[..., 2 * hop : -hop].reshape(*spectrum.shape[:-1], hop)


def _own_pitch(frames: Frames, spec: MelSpec) -> Frames:
    return frames | {"pitch": excitation.own_pitch(frames["pitch"], spec)}


def _fitted_draft(frames: Frames, spec: MelSpec) -> Frames:
    target = np.exp(sharpened(frames["log_mel"], frames["sharpening"], spec))
    spectrum = projection.fit(draft(frames, spec), target, spec)
    return {"spectrum": spectrum, "low": spectrum[:, : projection.low_bins(spec)], "target": target}


def _stepping(
    work: Callable[..., np.ndarray], spec: MelSpec, schedule: projection.Schedule, workers: Workers
) -> Stage:
    def stepped(frames: Frames) -> Frames:
        return frames | {"low": work(frames["low"], frames["target"], spec, schedule)}

    reach = projection.REACH * len(schedule)
    context = Context(reach, reach)
    return Overlapped(stepped, ("low", "target"), context, workers, 2048) if reach else stepped


def _joined_bands(frames: Frames) -> Frames:
    return {"samples": hops(projection.with_low_band(frames["spectrum"], frames["low"]))}


def _polar(frames: Frames) -> Frames:
    return {"samples": hops(frames["magnitude"] * np.exp(1j * frames["angle"]))}


def synthesis(outputs: tuple[str, ...], spec: MelSpec, steps: int, workers: Workers) -> list[Stage]:
    """They end with `samples`, (frames, hop). A network that gives those itself needs none."""
    if "samples" in outputs:
        return []
    if "angle" in outputs:
        return [Overlapped(_polar, outputs, HOPS_CONTEXT, workers)]
    inputs = (*DRAFT_INPUTS, "log_mel", "sharpening")
    schedule = projection.schedule_of(steps)
    *early, final = (
        schedule[at : at + STEPS_AT_ONCE] for at in range(0, steps or 1, STEPS_AT_ONCE)
    )
    fitted = partial(_fitted_draft, spec=spec)
    return [
        partial(_own_pitch, spec=spec),
        Clock(spec.hop),
        Overlapped(fitted, inputs, excitation.context(spec), workers),
        *(_stepping(projection.explore, spec, part, workers) for part in early),
        _stepping(projection.reconcile, spec, final, workers),
        Overlapped(_joined_bands, ("spectrum", "low"), HOPS_CONTEXT, workers),
    ]
