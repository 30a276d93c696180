"""From a mel to LightVoc's input, and from its outputs to a spectrum."""

import numpy as np

from timbrel.dsp.arrays import Array, library
from timbrel.dsp.envelope import NATIVE, regrid
from timbrel.dsp.melspec import MelSpec


def common_input(envelope: Array, spec: MelSpec) -> Array:
    """(..., frames, bands) in any convention -> (..., frames, 101).

    That is the native bands, then a flag that says whether they were interpolated.
    """
    xp = library(envelope)
    flag = xp.full_like(envelope[..., :1], float(spec != NATIVE))
    return xp.concat([regrid(envelope, spec, NATIVE), flag], axis=-1)
