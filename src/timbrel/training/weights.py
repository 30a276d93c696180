"""Weights to start a run from: a bundle's, another run's, or a HiFi-GAN checkpoint's."""

from pathlib import Path

from safetensors.torch import load
from torch import Tensor
from torch.nn import functional

from timbrel.bundle import WEIGHTS, open_bundle
from timbrel.errors import TimbrelError
from timbrel.models.network import Network
from timbrel.training import checkpoint
from timbrel.training.hifigan_weights import generator_weights


def starting_weights(init: str, network: Network) -> dict[str, Tensor]:
    if Path(init).is_file():
        weights = generator_weights(Path(init))
    elif (Path(init) / checkpoint.NAME).is_file():
        weights = checkpoint.load_checkpoint(Path(init))["average"]
    else:
        weights = load(open_bundle(init).read(WEIGHTS))
    # From HiFi-GAN, Avocodo keeps its own lower-rate heads, and widens the last with zeros.
    for name, fresh in network.state_dict().items():
        if name.startswith("heads."):
            given = weights.get(name, fresh)
            weights[name] = functional.pad(given, [(fresh.shape[-1] - given.shape[-1]) // 2] * 2)
        elif name.startswith(network.additions):
            weights.setdefault(name, fresh)
    if not network.fits(weights):
        raise TimbrelError(f"--init {init}: its network is not the one in the recipe")
    return weights
