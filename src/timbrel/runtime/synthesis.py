"""The stages from a vocoder network's outputs to samples, for each kind of head."""

from functools import partial
from typing import Literal

import numpy as np

from timbrel.context import Context
from timbrel.dsp import excitation, projection
from timbrel.dsp.envelope import sharpened
from timbrel.dsp.melspec import FFT, HOP, MelSpec
from timbrel.dsp.stft import istft
from timbrel.runtime.stages import Clock, Frames, Overlapped, Stage
from timbrel.runtime.workers import Workers

type Quality = Literal["fast", "balanced", "best"]
PROJECTION_STEPS = {"fast": 1, "balanced": 5, "best": 200}
DRAFT_INPUTS = ("pitch", "phase", "controls", "position")
DRAFT_CONTEXT = Context(excitation.PAST, excitation.FUTURE)
HOPS_CONTEXT = Context(1, 2)
MARGIN = 6  # frames that a stream puts at each end, which are all that the edges spoil


def draft(frames: Frames) -> np.ndarray:
    return excitation.draft(*(frames[name] for name in DRAFT_INPUTS))


def hops(spectrum: np.ndarray) -> np.ndarray:
    """(..., frames, BINS) -> (..., frames, HOP): the samples from each frame's centre onwards."""
    return istft(spectrum)[..., FFT // 2 : -HOP].reshape(*spectrum.shape[:-1], HOP)


def _fitted_draft(frames: Frames, spec: MelSpec) -> Frames:
    wanted = np.exp(sharpened(frames["envelope"], frames["sharpening"], spec))
    spectrum = projection.fit(draft(frames), wanted, spec)
    return {"spectrum": spectrum, "low": spectrum[:, : projection.LOW_BINS], "wanted": wanted}


def _reconciled(frames: Frames, spec: MelSpec, steps: int) -> Frames:
    return {"low": projection.reconcile(frames["low"], frames["wanted"], spec, steps)}


def _joined_bands(frames: Frames) -> Frames:
    return {"samples": hops(projection.with_low_band(frames["spectrum"], frames["low"]))}


def _polar(frames: Frames) -> Frames:
    return {"samples": hops(frames["magnitude"] * np.exp(1j * frames["angle"]))}


def synthesis(outputs: tuple[str, ...], spec: MelSpec, steps: int, workers: Workers) -> list[Stage]:
    """They end with `samples`, (frames, HOP). A network that gives those itself needs none."""
    if "samples" in outputs:
        return []
    if "angle" in outputs:
        return [Overlapped(_polar, outputs, HOPS_CONTEXT, workers)]
    reach = projection.REACH * steps
    inputs = (*DRAFT_INPUTS, "envelope", "sharpening")
    reconciled = partial(_reconciled, spec=spec, steps=steps)
    fitted = partial(_fitted_draft, spec=spec)
    return [
        Clock(),
        Overlapped(fitted, inputs, DRAFT_CONTEXT, workers),
        Overlapped(reconciled, ("low", "wanted"), Context(reach, reach), workers, least_block=2048),
        Overlapped(_joined_bands, ("spectrum", "low"), HOPS_CONTEXT, workers),
    ]
