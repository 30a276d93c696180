"""What audio Timbrel accepts."""

import numpy as np

from timbrel.errors import TimbrelError

MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_CHANNELS = 32


def check_layout(rate: float, channels: int) -> int:
    """Returns the rate as an integer."""
    if not MIN_RATE <= rate <= MAX_RATE or rate != int(rate):
        raise TimbrelError(
            f"the sample rate must be a whole number from {MIN_RATE} to {MAX_RATE} Hz, not {rate}"
        )
    if not 1 <= channels <= MAX_CHANNELS:
        raise TimbrelError(f"the audio has {channels} channels; Timbrel takes 1 to {MAX_CHANNELS}")
    return int(rate)


def check_finite(samples: np.ndarray) -> None:
    if not np.isfinite(samples).all():
        raise TimbrelError("the audio holds non-finite samples (NaN or infinity)")
