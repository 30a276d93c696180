"""Mixed precision for the networks alone, so that transforms and losses stay in fp32."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from timbrel.models.network import Network
from timbrel.training.engine.hardware import Replica


def _in_fp32(forward: Callable[..., Any], device: torch.device) -> Callable[..., Any]:
    def run(sequence: Any) -> Any:
        with torch.autocast(device.type, enabled=False):
            return forward(sequence.float())

    return run


def set_precision(module: nn.Module, replica: Replica) -> None:
    """Make the module's parts run under autocast, and compile them if the replica asks."""
    # Autocast may run cuDNN's recurrent layers in fp16, whose gradients underflow unless scaled.
    for layer in module.modules():
        if isinstance(layer, nn.RNNBase):
            layer.forward = _in_fp32(layer.forward, replica.device)
    for part in module.parts() if isinstance(module, Network) else [module]:
        forward = torch.compile(part.forward, dynamic=False) if replica.compiled else part.forward
        part.forward = replica.autocast()(forward)
