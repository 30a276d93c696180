"""Pseudo-quadrature mirror filter banks: Avocodo's way to lower a rate without aliasing."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

# Bands -> the prototype's order, its cut-off as a share of Nyquist, and its Kaiser beta.
BANKS = {2: (256, 0.25, 10.0), 4: (192, 0.13, 10.0), 16: (256, 0.03, 10.0), 64: (256, 0.1, 9.0)}


class PQMF(nn.Module):
    filters: Tensor

    def __init__(self, bands: int, lowest_only: bool = False) -> None:
        super().__init__()
        order, cut_off, beta = BANKS[bands]
        taps = np.arange(order + 1) - order / 2
        prototype = cut_off * np.sinc(cut_off * taps) * np.kaiser(order + 1, beta)
        band = np.arange(1 if lowest_only else bands)[:, None]
        angle = (2 * band + 1) * np.pi * taps / (2 * bands) + (-1) ** band * np.pi / 4
        filters = torch.tensor(2 * prototype * np.cos(angle), dtype=torch.float32)
        self.register_buffer("filters", filters[:, None], persistent=False)
        self.bands, self.margin = bands, order // 2

    def forward(self, samples: Tensor) -> Tensor:
        """(batch, samples) -> (batch, bands, samples / bands)."""
        with torch.autocast(samples.device.type, enabled=False):
            signal = samples[:, None].float()
            return functional.conv1d(signal, self.filters, None, self.bands, self.margin)


def at_rates(samples: Tensor, count: int) -> list[Tensor]:
    """(batch, samples), then at half the rate and so on: what a generator's outputs should be."""
    lowering = (PQMF(2**level, True).to(samples.device) for level in range(1, count))
    return [samples, *(lower(samples)[:, 0] for lower in lowering)]
