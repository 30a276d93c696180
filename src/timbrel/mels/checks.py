"""Making sure that an array is a log-mel in the convention claimed, so it never gives noise."""

import numpy as np
from numpy.typing import ArrayLike

from timbrel.dsp.logmel import from_preset
from timbrel.dsp.melspec import MelSpec
from timbrel.errors import TimbrelError

LOUDEST = 7.2  # no audio within full scale has a log-mel above 6.3
QUIETEST = -45  # in nepers; every convention's floor is far above it


def as_log_mel(values: ArrayLike, spec: MelSpec) -> np.ndarray:
    """Finite float32 (bands, frames), from any layout that is unambiguous."""
    array = np.asarray(values)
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


def check_plausible(values: np.ndarray, spec: MelSpec) -> None:
    """Refuse (bands, frames) values that no audio would give under `spec`."""
    low, high = values.min(), values.max()
    too_loud = from_preset(values.max(axis=1), spec).max() > LOUDEST
    never_negative = 0 <= low < high and values.shape[1] >= 20  # a few loud frames can be
    if too_loud or never_negative or low * spec.nepers_per_unit < QUIETEST:
        raise TimbrelError(
            f"values from {low:.3g} to {high:.3g} do not fit the {spec.name} convention; the mel "
            "may be linear, in decibels, normalised, or made with another preset"
        )
