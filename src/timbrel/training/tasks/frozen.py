"""Trained networks that a task consults."""

from functools import cache

import torch

from timbrel.documents import validate
from timbrel.dsp.logmel import NATIVE
from timbrel.models.kinds import Described, build_network
from timbrel.models.network import Network
from timbrel.training.checkpoints.weights import starting_point
from timbrel.training.engine.hardware import Replica
from timbrel.training.engine.precision import set_precision


@cache
def frozen_network(name: str, replica: Replica) -> Network:
    """A model's or a run's. Gradients pass through it, and its weights stay as they are."""
    weights, settings = starting_point(name)
    with torch.random.fork_rng(devices=()):  # so that the step which loads it is like any other
        network = build_network(validate({"network": settings}, Described, name).network, NATIVE)
    network.load_state_dict(weights)
    set_precision(network, replica)
    return network.eval().requires_grad_(False).to(replica.device)
