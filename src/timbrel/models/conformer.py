"""Conformer blocks whose attention sees a fixed window, so that time is linear in length."""

from typing import Literal

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn import functional

from timbrel.documents import Settings
from timbrel.models.cache import streaming, with_left_context


class ConformerSettings(Settings):
    blocks: int = Field(gt=0)
    width: int = Field(gt=0)
    heads: int = Field(gt=0)
    feed_forward: int = Field(gt=0)
    window: int = Field(gt=0)  # attention sees this many steps, ending with the current one
    kernel: int = Field(gt=0)
    kernel_ahead: int = Field(ge=0)  # how many of the kernel's taps lie in the future
    conv_norm: Literal["layer", "batch"] = "layer"
    dropout: float = 0.0

    @model_validator(mode="after")
    def _check(self) -> "ConformerSettings":
        if self.width % self.heads or self.kernel_ahead >= self.kernel:
            raise ValueError("heads must divide width, and kernel_ahead be less than kernel")
        return self

    @property
    def left_context(self) -> int:
        return self.blocks * (self.window + self.kernel - self.kernel_ahead - 2)

    @property
    def lookahead(self) -> int:
        return self.blocks * self.kernel_ahead


class TimeConv(nn.Conv2d):
    """A convolution along time of (batch, steps, channels), with `ahead` taps in the future."""

    def __init__(self, inputs: int, outputs: int, kernel: int, ahead: int, groups: int = 1) -> None:
        super().__init__(inputs, outputs, (1, kernel), groups=groups)
        self.behind, self.ahead = kernel - 1 - ahead, ahead

    def forward(self, x: Tensor) -> Tensor:
        x = with_left_context(x, self.behind)
        x = functional.pad(x, (0, 0, 0, self.ahead)) if self.ahead else x
        image = x[:, None].permute(0, 3, 1, 2)  # channels last
        return super().forward(image).permute(0, 2, 3, 1)[:, 0]


class WindowedAttention(nn.Module):
    """Self-attention over the last `window` steps. Each head has its own pull to near ones."""

    slopes: Tensor

    def __init__(self, width: int, heads: int, window: int) -> None:
        super().__init__()
        self.heads, self.window = heads, window
        self.project_in = nn.Linear(width, 3 * width)
        self.project_out = nn.Linear(width, width)
        self.register_buffer("slopes", torch.logspace(-1, -7, heads, base=2)[:, None, None], False)

    def _bias(self, steps: int) -> Tensor:
        """(heads, steps, window + steps)."""
        places = torch.arange(self.window + steps, device=self.slopes.device)
        age = places[self.window :, None] - places
        return (-self.slopes * age).masked_fill((age < 0) | (age >= self.window), -1e4)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, steps, width) -> the same. Except in a stream, `window` must divide steps."""
        batch, steps, width = x.shape
        chunk = steps if streaming() else self.window
        projected = self.project_in(x).reshape(batch, -1, chunk, 3 * width)
        query, own = projected[..., :width], projected[..., width:]
        if streaming():
            seen = with_left_context(own, self.window, axis=2)
        else:
            seen = torch.cat([with_left_context(own, 1)[:, :-1], own], dim=2)
        key, value = seen[..., :width], seen[..., width:]
        query, key, value = (
            part.reshape(-1, part.shape[2], self.heads, width // self.heads).transpose(1, 2)
            for part in (query, key, value)
        )
        scores = query @ key.transpose(2, 3) * (width // self.heads) ** -0.5 + self._bias(chunk)
        mixed = scores.softmax(dim=3) @ value
        return self.project_out(mixed.transpose(1, 2).reshape(batch, -1, width))


class _TimeBatchNorm(nn.BatchNorm1d):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.transpose(1, 2)).transpose(1, 2)


class ConformerBlock(nn.Module):
    def __init__(self, settings: ConformerSettings) -> None:
        super().__init__()
        width = settings.width

        def branch(*layers: nn.Module) -> nn.Module:
            return nn.Sequential(nn.LayerNorm(width), *layers, nn.Dropout(settings.dropout))

        def feed_forward() -> nn.Module:
            return branch(
                nn.Linear(width, settings.feed_forward),
                nn.SiLU(),
                nn.Dropout(settings.dropout),
                nn.Linear(settings.feed_forward, width),
            )

        self.first = feed_forward()
        self.attention = branch(WindowedAttention(width, settings.heads, settings.window))
        self.convolution = branch(
            nn.Linear(width, 2 * width),
            nn.GLU(),
            TimeConv(width, width, settings.kernel, settings.kernel_ahead, groups=width),
            nn.LayerNorm(width) if settings.conv_norm == "layer" else _TimeBatchNorm(width),
            nn.SiLU(),
            nn.Linear(width, width),
        )
        self.last = feed_forward()
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, steps, width) -> the same."""
        x = x + 0.5 * self.first(x)
        x = x + self.attention(x)
        x = x + self.convolution(x)
        return self.norm(x + 0.5 * self.last(x))


def conformer(settings: ConformerSettings) -> nn.Sequential:
    return nn.Sequential(*(ConformerBlock(settings) for _ in range(settings.blocks)))
