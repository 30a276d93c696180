"""Making sure that an array is a log-mel in the convention claimed, so it never gives noise."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from timbrel.dsp.conventions import names_of
from timbrel.dsp.logmel import from_preset, natural_logs
from timbrel.dsp.melspec import PRESETS, MelSpec
from timbrel.errors import TimbrelError
from timbrel.mels.harmonics import CLEAR, Combed, advantage, bands_of, combed, is_voice, loud_frames

LOUDEST_RMS = 2  # of a frame, where full scale is 1
FLATTEST = 0.2  # a voice's depth of harmonics times its range in nepers is about 8, or 4 if blurred
LEAD = 0.1  # the advantage by which another layout of bands must fit the harmonics better
QUIETEST = -45  # in nepers; every convention's floor is far above it


def as_array(values: Any) -> np.ndarray:
    """A PyTorch tensor may have gradients, be on a GPU, or be of a type that numpy lacks."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() else values
    return np.asarray(values)


def as_log_mel(values: ArrayLike, spec: MelSpec) -> np.ndarray:
    """Finite float32 (bands, frames), from any layout that is unambiguous."""
    array = as_array(values)
    if array.dtype.kind != "f":
        raise TimbrelError(f"a mel must hold floats, not {array.dtype}")
    given = array.shape
    while array.ndim > 2 and 1 in array.shape:
        array = array.squeeze(array.shape.index(1))
    if array.ndim != 2 or not array.size:
        raise TimbrelError(f"a mel must be one non-empty (bands, frames) array, not {given}")
    if spec.bands not in array.shape:
        raise TimbrelError(
            f"wrong band count: the {spec.name} convention has {spec.bands} bands, but the mel's "
            f"shape is {given}"
        )
    array = array if len(array) == spec.bands else array.T
    if not np.isfinite(array).all():
        raise TimbrelError("the mel holds non-finite values (NaN or infinity)")
    return array.astype(np.float32, copy=False)


@lru_cache
def _widths(spec: MelSpec) -> np.ndarray:
    """(bands,), in bins."""
    return np.gradient(spec.centre_bins())


def _is_possible(values: np.ndarray, spec: MelSpec) -> bool:
    """Whether audio could give these (bands, frames) under `spec`."""
    logs = natural_logs(values.T, spec)
    with np.errstate(over="ignore"):
        powers = np.exp(2 * from_preset(values.T, spec)) @ _widths(spec)
    if powers.max() * 16 / 3 > (LOUDEST_RMS * spec.size) ** 2 or logs.min() < QUIETEST:
        return False
    return len(logs) < 20 or _is_log_scaled(values, logs, spec)  # a few frames can look like any


def _is_log_scaled(values: np.ndarray, logs: np.ndarray, spec: MelSpec) -> bool:
    low, high = values.min(), values.max()
    # As in a linear or a 0-to-1 mel. A loud noise can be so too.
    positive = 0 <= 100 * low < high and (logs.min() >= 0 or high <= 1)
    never_negative = positive and values.mean() < 0.65 * high
    floor = np.log(spec.floor)
    if spec.limit:
        floor = max(floor, (-spec.limit - spec.offset) * spec.nepers_per_unit / spec.gain)
    # Natural logs that differ only in their floor are as good as one another.
    too_deep = spec.gain != spec.nepers_per_unit and np.mean(logs < floor - 3) > 0.15
    return not (never_negative or too_deep)


def _is_too_flat(values: np.ndarray, voiced: Combed, spec: MelSpec) -> bool:
    """Whether a voice is there with far too little contrast, as under a larger logarithm."""
    if not is_voice(voiced):
        return False
    per_unit = spec.nepers_per_unit / spec.gain / (1 + spec.power)
    depth = np.median(voiced.depth[voiced.correlation > CLEAR])
    return bool(depth * np.ptp(np.quantile(values, [0.03, 0.99])) * per_unit**2 < FLATTEST)


def _fitting(values: np.ndarray, spec: MelSpec) -> list[MelSpec]:
    """Of `spec` and the presets, those that nothing speaks against; the best first."""
    plain = values.T * np.array(spec.deviation, "f4") + np.array(spec.mean, "f4")
    specs = [spec, *(each for each in PRESETS.values() if each.bands == spec.bands)]
    frames = loud_frames(plain)
    found = {edges: combed(frames, edges) for edges in set(map(bands_of, specs))}
    leads = {edges: advantage(each, found[bands_of(spec)]) for edges, each in found.items()}
    least, sample = max(leads.values()) - LEAD, plain[:: 1 + len(plain) // 500]

    def fits(each: MelSpec) -> bool:
        own = bands_of(each)
        return (
            leads[own] > least
            and _is_possible(values, replace(each, mean=spec.mean, deviation=spec.deviation))
            and not _is_too_flat(sample, found[own], each)
        )

    if fits(spec):
        return [spec]
    return sorted(filter(fits, specs[1:]), key=lambda each: -leads[bands_of(each)])


def check_possible(values: np.ndarray, spec: MelSpec) -> None:
    """A quick form of `check_fit`, for each block of a stream."""
    if not _is_possible(values, spec):
        check_fit(values, spec)


def check_fit(values: np.ndarray, spec: MelSpec) -> None:
    """Refuse (bands, frames) that are clearly not in `spec`, and name the presets that fit."""
    if (fitting := _fitting(values, spec)) == [spec]:
        return
    names = ", ".join(" = ".join(names_of(each.name)) for each in fitting)
    others = f"; or it was made with another preset{': ' if names else ''}{names}"
    raise TimbrelError(
        f"values from {values.min():.3g} to {values.max():.3g} do not fit the {spec.name} "
        f"convention. The mel may be linear, in decibels, or normalised (see --stats){others}"
    )
