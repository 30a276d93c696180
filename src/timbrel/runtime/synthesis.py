"""From a vocoder network's outputs to samples, for each kind of head."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from timbrel.context import Context
from timbrel.dsp import excitation, projection
from timbrel.dsp.envelope import sharpened
from timbrel.dsp.melspec import FFT, HOP, MelSpec
from timbrel.dsp.projection import Effort
from timbrel.dsp.stft import istft
from timbrel.errors import TimbrelError
from timbrel.runtime.stages import Frames

Quality = Literal["fast", "balanced", "best"]
EFFORTS: dict[str, Effort] = {
    "fast": Effort(steps=2),
    "balanced": Effort(steps=5),
    "best": Effort(steps=64, bins=129),
}
DRAFT_INPUTS = ("pitch", "phase", "controls", "position")


def effort_of(quality: str) -> Effort:
    if quality not in EFFORTS:
        raise TimbrelError(f"unknown quality {quality!r}; choose from {', '.join(EFFORTS)}")
    return EFFORTS[quality]


def hops(spectrum: np.ndarray) -> np.ndarray:
    """(..., frames, BINS) -> (..., frames, HOP): the samples from each frame's centre onwards."""
    return istft(spectrum)[..., FFT // 2 : -HOP].reshape(*spectrum.shape[:-1], HOP)


def excited_context(effort: Effort) -> Context:
    """The frames that reach one hop through the draft, the projection and the inverse STFT."""
    reach = projection.REACH * effort.steps
    return Context(excitation.PAST + reach + 1, excitation.FUTURE + reach + 2)


@dataclass(frozen=True)
class Renderer:
    needs: tuple[str, ...]
    context: Context
    samples: Callable[[Frames], np.ndarray]  # (frames, HOP)
    early: int = 0  # samples by which each hop starts before its frame's centre


def renderer(outputs: tuple[str, ...], spec: MelSpec, effort: Effort) -> Renderer:
    def excited(frames: Frames) -> np.ndarray:
        draft = excitation.draft(*(frames[name] for name in DRAFT_INPUTS))
        envelope = sharpened(frames["envelope"], frames["sharpening"], spec)
        return hops(projection.project(draft, envelope, spec, effort))

    def polar(frames: Frames) -> np.ndarray:
        return hops(frames["magnitude"] * np.exp(1j * frames["angle"]))

    if "controls" in outputs:
        return Renderer((*DRAFT_INPUTS, "envelope", "sharpening"), excited_context(effort), excited)
    if "angle" in outputs:
        return Renderer(outputs, Context(1, 2), polar)
    return Renderer(outputs, Context(0, 0), lambda frames: frames["samples"], early=HOP // 2)
