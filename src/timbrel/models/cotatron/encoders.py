"""The encoders of the text, of the speaker, and of what the text leaves out."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn

from timbrel.models.cotatron.settings import Channels, CotatronSettings
from timbrel.models.sequences import CENTRE, SPREAD, Conv, instance_norm, norm
from timbrel.text.symbols import PAD, SYMBOLS


class TextEncoder(nn.Module):
    def __init__(self, settings: CotatronSettings) -> None:
        super().__init__()
        width = settings.text_width
        self.table = nn.Embedding(len(SYMBOLS), width)
        self.layers = nn.ModuleList(
            nn.Sequential(
                Conv(width, width, 5),
                norm(settings.norm, width),
                nn.ReLU(),
                nn.Dropout(settings.text_dropout),
            )
            for _ in range(3)
        )
        self.lstm = None
        if settings.text_lstm:
            self.lstm = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)

    def forward(self, symbols: Tensor) -> Tensor:
        """(batch, symbols), padded with PAD -> (batch, symbols, width)."""
        mask = (symbols != PAD)[..., None]
        x = own = self.table(symbols) * mask
        for layer in self.layers:
            x = layer(x) * mask
        if self.lstm is None:
            return x + own
        if torch.onnx.is_in_onnx_export():
            return _as_onnx(self.lstm, x)
        packed = rnn.pack_padded_sequence(x, mask.sum((1, 2)).cpu(), True, enforce_sorted=False)
        return rnn.pad_packed_sequence(self.lstm(packed)[0], True, total_length=x.shape[1])[0]


def _as_onnx(layer: nn.LSTM | nn.GRU, x: Tensor) -> Tensor:
    """One layer, on one item, as ONNX's own operator. PyTorch's export would fix the length."""
    size, ways = layer.hidden_size, ("", "_reverse")[: 1 + layer.bidirectional]
    order = (0, 3, 1, 2) if isinstance(layer, nn.LSTM) else (1, 0, 2)  # of ONNX's gates

    def gates(name: str) -> Tensor:
        weights = torch.stack([getattr(layer, f"{name}_l0{way}") for way in ways])
        return torch.cat([weights[:, gate * size : (gate + 1) * size] for gate in order], dim=1)

    bias = torch.cat([gates("bias_ih"), gates("bias_hh")], dim=1)
    settings: dict[str, Any] = {"linear_before_reset": 1} if isinstance(layer, nn.GRU) else {}
    settings |= {"hidden_size": size, "direction": ("forward", "bidirectional")[len(ways) - 1]}
    inputs = x.transpose(0, 1), gates("weight_ih"), gates("weight_hh"), bias
    shape = x.shape[1], len(ways), 1, size
    states = torch.onnx.ops.symbolic(layer.mode, inputs, settings, dtype=x.dtype, shape=shape)
    return states.reshape(1, -1, len(ways) * size)


class _Narrowing(nn.Module):
    """Six 2-D convolutions that each halve the bands, and take `stride` frames as one."""

    def __init__(self, channels: Channels, first_kernel: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.convolutions = nn.ModuleList(
            nn.Conv2d(inputs, outputs, kernel, (stride, 2), kernel // 2)
            for (inputs, outputs), kernel in zip(
                pairwise((1, *channels)), (first_kernel, *[3] * 5), strict=True
            )
        )
        self.norms = nn.ModuleList(map(nn.BatchNorm2d, channels[:-1]))

    def forward(self, envelope: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, channels, steps, bands), and which of those steps are `mask`."""
        x, mask = ((envelope - CENTRE) / SPREAD)[:, None], mask[:, None]
        for convolution, after in zip(self.convolutions, [*self.norms, None], strict=True):
            x, mask = convolution(x * mask), mask[:, :, :: self.stride]
            x = after(x).relu() if after else x
        return x, mask[:, 0]


class SpeakerEncoder(nn.Module):
    def __init__(self, channels: Channels, width: int, bands: int) -> None:
        super().__init__()
        self.narrowing = _Narrowing(channels, 3, stride=2)
        self.recurrence = nn.GRU(channels[-1] * -(-bands // 64), width, batch_first=True)

    def forward(self, envelope: Tensor, mask: Tensor) -> Tensor:
        """(batch, frames, bands), and 1 for `mask` frames, (batch, frames, 1) -> (batch, width)."""
        x, mask = self.narrowing(envelope, mask)
        x, exporting = x.transpose(1, 2).flatten(2), torch.onnx.is_in_onnx_export()
        states = _as_onnx(self.recurrence, x) if exporting else self.recurrence(x)[0]
        last = mask - functional.pad(mask, (0, 0, 0, 1))[:, 1:]
        return (states * last).sum(1)


class ResidualEncoder(nn.Module):
    window: Tensor

    def __init__(self, settings: CotatronSettings) -> None:
        super().__init__()
        self.narrowing = _Narrowing(settings.residual_channels, 7, stride=1)
        self.head = nn.Linear(settings.residual_channels[-1], settings.residual)
        window = torch.hann_window(settings.residual_smoothing, periodic=False)
        self.register_buffer("window", (window / window.sum()).view(1, 1, -1, 1), False)

    def forward(self, envelope: Tensor, mask: Tensor) -> Tensor:
        """(batch, steps, bands) -> (batch, steps, residual)."""
        x = self.head(self.narrowing(envelope, mask)[0].mean(3).transpose(1, 2))
        x = instance_norm(x, mask)[0].tanh() * mask
        margin = (self.window.shape[2] // 2, 0)
        return functional.conv2d(x[:, None], self.window, padding=margin)[:, 0]
