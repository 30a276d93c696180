"""A network as an ONNX graph whose weights stay in the bundle's safetensors file."""

import contextlib
import io
import json
import logging
import warnings
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from timbrel.bundle import WEIGHTS
from timbrel.models.network import Graph, Network


class _Exported(nn.Module):
    def __init__(self, network: Network, graph: Graph) -> None:
        super().__init__()
        self.network, self.graph = network, graph

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        outputs = self.graph.function(*inputs)
        return tuple(outputs[name] for name in self.graph.outputs)


def trace(network: Network, graph: Graph, optimize: bool = False) -> onnx.ModelProto:
    """`optimize` folds the weights into new tensors. An axis with no name has a fixed size."""
    multiple = graph.multiple
    names = {name for axes in graph.axes.values() for name in axes if name}
    sizes: dict[str, Any] = {name: torch.export.Dim(name) for name in names}
    if multiple > 1:
        sizes |= {name: multiple * size for name, size in sizes.items() if "frames" in name}
    if "steps" in sizes:
        sizes["steps"] = torch.export.Dim.DYNAMIC  # frames, or half as many
    shapes = [
        {axis: sizes[size] for axis, size in enumerate(graph.axes.get(name, ()), 1) if size}
        for name in graph.inputs
    ]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            _Exported(network, graph).eval(),
            (list(graph.inputs.values()),),
            input_names=list(graph.inputs),
            output_names=list(graph.outputs),
            dynamic_shapes=(shapes,),
            opset_version=20,
            optimize=optimize,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    del model.graph.value_info[:]  # after a recurrent layer these hold the example's own length
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    # The exporter's notes hold source paths of the machine that ran it.
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output):
        del part.metadata_props[:]
    return model


def build_graph(network: Network, function: Graph, stored_weights: bytes) -> bytes:
    """`stored_weights` is the network's state as fp16 safetensors, which the graph points into."""
    model = trace(network, function)
    graph = model.graph
    start = 8 + int.from_bytes(stored_weights[:8], "little")
    header = json.loads(stored_weights[8:start])
    casts = []
    for tensor in graph.initializer:
        if entry := header.get(tensor.name.removeprefix("network.")):
            name, (first, stop) = tensor.name, entry["data_offsets"]
            tensor.Clear()
            tensor.name, tensor.data_type = f"{name}.stored", TensorProto.FLOAT16
            tensor.dims.extend(entry["shape"])
            tensor.data_location = TensorProto.EXTERNAL
            place = {"location": WEIGHTS, "offset": start + first, "length": stop - first}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            casts.append(helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))
    nodes = [*casts, *graph.node]
    del graph.node[:]
    graph.node.extend(nodes)
    return model.SerializeToString()
