"""Weights to start a run from: a bundle's, or another run's."""

from pathlib import Path

from safetensors.torch import load
from torch import Tensor

from timbrel.bundle import WEIGHTS, open_bundle
from timbrel.errors import TimbrelError
from timbrel.models.network import Network
from timbrel.training import checkpoint


def starting_weights(init: str, network: Network) -> dict[str, Tensor]:
    if (Path(init) / checkpoint.NAME).is_file():
        weights = checkpoint.load_checkpoint(Path(init))["average"]
    else:
        weights = load(open_bundle(init).read(WEIGHTS))
    shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    if shapes != {name: tensor.shape for name, tensor in weights.items()}:
        raise TimbrelError(f"--init {init}: its network is not the one in the recipe")
    return weights
