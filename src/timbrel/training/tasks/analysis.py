"""A vocoder's pitch and excitation, as features, without ONNX Runtime."""

from functools import cache

import torch

from timbrel.bundle import Bundle, open_bundle
from timbrel.models.network import Network
from timbrel.runtime.engine.stages import Frames
from timbrel.training.checkpoints.weights import network_of


def analyser() -> Bundle:
    """The vocoder that finds them: the shipped converter's."""
    return open_bundle("converter").vocoder()


@cache
def _vocoder() -> Network:
    with torch.random.fork_rng(devices=()):  # so that the step which loads it is like any other
        return network_of(analyser())


@torch.no_grad()
def run_vocoder(inputs: Frames) -> Frames:
    """What `Session.run_frames` gives for that vocoder."""
    network, features = _vocoder(), torch.from_numpy(inputs["features"]).float()
    padding = features[-1:].expand(-len(features) % network.context.multiple, -1)
    outputs = network(torch.cat([features, padding])[None])
    return {name: outputs[name][0, : len(features)].numpy() for name in network.exported}
