"""What a layer sees before its first step: padding, or in a stream what the last block left."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from timbrel.context import Context


class Cache:
    """Deals a flat state out to the layers in the order that they ask, and gathers the next.

    The state starts as zeros, and its first value then becomes 1. A block's last `context.ahead`
    frames are only looked ahead to: they come again at the start of the next block.
    """

    def __init__(self, state: Tensor | None, context: Context) -> None:
        self._state, self._used = state, 1
        self._ahead = context.ahead // context.stride
        self._next = [torch.ones(1, 1)]

    def extend(self, x: Tensor, padding: Tensor, axis: int, zeros: bool) -> Tensor:
        """`zeros` says that `padding` is what the first state holds anyway."""
        if self._state is not None:
            kept = self._state[:, self._used : self._used + padding.numel()].reshape(padding.shape)
            padding = kept if zeros else torch.where(self._state[0, 0] > 0, kept, padding)
            self._used += padding.numel()
        x, count = torch.cat([padding, x], axis), padding.shape[axis]
        self._next.append(x.narrow(axis, -self._ahead - count, count).reshape(1, -1))
        return x

    def next_state(self) -> Tensor:
        return torch.cat(self._next, 1)


_cache: ContextVar[Cache | None] = ContextVar("carry", default=None)


@contextmanager
def caching(state: Tensor | None, context: Context) -> Iterator[Cache]:
    token = _cache.set(cache := Cache(state, context))
    try:
        yield cache
    finally:
        _cache.reset(token)


def streaming() -> bool:
    return not torch.compiler.is_dynamo_compiling() and _cache.get() is not None


def with_left_context(x: Tensor, count: int, axis: int = 1, repeat: bool = False) -> Tensor:
    """`x` with `count` steps before it. At the very start they are 0, or `repeat` the first."""
    shape = [count if each == axis else size for each, size in enumerate(x.shape)]
    padding = x.narrow(axis, 0, 1).expand(shape) if repeat else x.new_zeros(shape)
    cache = _cache.get() if streaming() else None
    return cache.extend(x, padding, axis, not repeat) if cache else torch.cat([padding, x], axis)


class ImageConv(nn.Conv2d):
    """A convolution of (batch, channels, steps, bands) that keeps both sizes."""

    def __init__(self, inputs: int, outputs: int, kernel: tuple[int, int]) -> None:
        self.reach = kernel[0] // 2, kernel[1] // 2
        super().__init__(inputs, outputs, kernel, padding=self.reach)

    def forward(self, x: Tensor) -> Tensor:
        steps, bands = self.reach
        if not (steps and streaming()):
            return super().forward(x)
        x = functional.pad(with_left_context(x, steps, 2), (0, 0, 0, steps))
        return functional.conv2d(x, self.weight, self.bias, padding=(0, bands))
