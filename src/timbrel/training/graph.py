"""A network as an ONNX graph whose weights stay in the bundle's safetensors file."""

import contextlib
import io
import json
import logging
import warnings

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from timbrel.bundle import WEIGHTS
from timbrel.models.network import Network


class _Exported(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network(features)
        return tuple(outputs[name] for name in self.network.exported)


def _trace(network: Network) -> onnx.ModelProto:
    multiple = network.context.multiple
    frames = multiple * torch.export.Dim("chunks") if multiple > 1 else torch.export.Dim("frames")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            _Exported(network).eval(),
            (torch.zeros(1, 5 * multiple, network.features),),
            input_names=["features"],
            output_names=list(network.exported),
            dynamic_shapes=({1: frames},),
            opset_version=20,
            optimize=False,  # it would fold the weights into new tensors
            verbose=False,
        )
    assert program is not None
    return program.model_proto


def build_graph(network: Network, stored_weights: bytes) -> bytes:
    """`stored_weights` is the network's state as fp16 safetensors, which the graph points into."""
    model = _trace(network)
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
    # The exporter's notes hold source paths of the machine that ran it.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    return model.SerializeToString()
