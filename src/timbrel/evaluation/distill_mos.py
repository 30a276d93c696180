"""Distill-MOS (Stahl and Gamper, 2025), which predicts opinion scores. Needs the `mos` extra."""

from contextlib import redirect_stdout
from functools import cache

import distillmos
import numpy as np
import torch

# It pads shorter audio with silence, and then marks down speech that was cut short in a word.
WINDOW_S = 7.68


@cache
def _model() -> torch.nn.Module:
    with redirect_stdout(None):
        return distillmos.ConvTransformerSQAModel().eval()


@torch.no_grad()
def mos(samples: np.ndarray) -> float:
    """From 1 to 5, for mono audio at 16 kHz."""
    return float(_model()(torch.from_numpy(samples)[None]))
