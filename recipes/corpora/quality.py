"""Sorting audio by Distill-MOS. It is no part of any loss."""

import numpy as np
import torch

from timbrel.dsp.resample import resample
from timbrel.evaluation import distill_mos, perceptual
from timbrel.training.data.corpus import RATE


def mos(samples: np.ndarray) -> float:
    """Of as much as the model hears at once."""
    opening = samples[: round(distill_mos.WINDOW_S * RATE)]
    with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
        return distill_mos.mos(resample(opening, RATE, perceptual.RATE))
