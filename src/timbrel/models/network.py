"""What the trainer and the exporter need to know of any network."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from timbrel.bundle import GRAPH, STREAM, Job
from timbrel.context import Context
from timbrel.models.cache import caching


class Graph(NamedTuple):
    """One function of a network that inference calls."""

    function: Callable[..., dict[str, Tensor]]
    inputs: dict[str, Tensor]  # examples, each a batch of one
    outputs: tuple[str, ...]
    axes: Mapping[str, tuple[str, ...]]  # the names of each input's axes that vary, from axis 1 on
    multiple: int  # of which any count of frames must be


def example_frames(frames: int, features: int) -> Tensor:
    return torch.randn(1, frames, features, generator=torch.Generator().manual_seed(frames)) - 3


class Network(nn.Module):
    """Maps (batch, frames, features), and any more inputs, to named (batch, frames, ...) ones."""

    job: Job = "vocoder"
    features: int
    context: Context
    exported: tuple[str, ...]  # the outputs that inference uses
    additions: tuple[str, ...] = ()  # how the names start of weights that --init need not hold
    streams = False  # whether every layer gets its earlier steps through `with_left_context`

    def parts(self) -> list[nn.Module]:
        """The modules that a task calls."""
        return [self]

    def graphs(self, size: int) -> dict[str, Graph]:
        """Each by the name of its file. The examples grow with `size`."""
        multiple, axes = self.context.multiple, {"features": ("frames",)}
        inputs = {"features": example_frames(size * multiple, self.features)}
        graphs = {GRAPH: Graph(self.forward, inputs, self.exported, axes, multiple)}
        if self.streams:
            with torch.no_grad():
                inputs = inputs | {"state": self.step(inputs["features"], None)["next_state"]}
            outputs = (*self.exported, "next_state")
            graphs[STREAM] = Graph(self.step, inputs, outputs, axes, self.context.stride)
        return graphs

    def step(self, features: Tensor, state: Tensor | None) -> dict[str, Tensor]:
        """One block of a stream, as `cache.Cache` describes: the outputs, and `next_state`."""
        with caching(state, self.context) as cache:
            return self(features) | {"next_state": cache.next_state()}


def fits(module: nn.Module, weights: dict[str, Tensor]) -> bool:
    shapes = {name: tensor.shape for name, tensor in weights.items()}
    return shapes == {name: tensor.shape for name, tensor in module.state_dict().items()}
