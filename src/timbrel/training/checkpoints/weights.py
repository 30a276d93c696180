"""Weights to start a run from: a bundle's, another run's, or a HiFi-GAN checkpoint's."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load
from torch import Tensor, nn
from torch.nn import functional

from timbrel import migration
from timbrel.bundle import WEIGHTS, Bundle, open_bundle
from timbrel.documents import validate
from timbrel.errors import TimbrelError
from timbrel.models.cotatron.network import Cotatron
from timbrel.models.kinds import Described, build_network
from timbrel.models.network import Network, fits
from timbrel.training.checkpoints import checkpoint
from timbrel.training.checkpoints.hifigan_weights import generator_weights

DISCRIMINATOR = "discriminator.safetensors"  # a model's folder need not have one


def _stored(bundle: Bundle) -> dict[str, Tensor]:
    return migration.weights(load(bundle.read(WEIGHTS)))


def network_of(bundle: Bundle) -> Network:
    """The bundle's network in PyTorch, ready to run."""
    settings = validate({"network": bundle.manifest.network}, Described, bundle.folder).network
    network = build_network(settings, bundle.convention())
    network.load_state_dict(_stored(bundle))
    return network.eval()


def starting_point(init: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The weights, and their network's settings if those are known."""
    if Path(init).is_file():
        return generator_weights(Path(init)), {}
    if (Path(init) / checkpoint.NAME).is_file():
        state = checkpoint.load_checkpoint(Path(init))
        return state["ema"], state["recipe"]["network"]
    bundle = open_bundle(init)
    return _stored(bundle), bundle.manifest.network


def _rows_for(voices: list[str], rows: Tensor, earlier: list[str]) -> Tensor:
    """Each voice's own row; a new one starts as the mean of the others."""
    known = dict(zip(earlier, rows, strict=True))
    return torch.stack([known.get(name, rows.mean(0)) for name in voices])


def starting_weights(init: str, network: Network, option: str = "--init") -> dict[str, Tensor]:
    weights, settings = starting_point(init)
    if isinstance(network, Cotatron):
        for name in [name for name in weights if name.startswith(network.BY_VOICE)]:
            weights[name] = _rows_for(network.voices, weights[name], list(settings["voices"]))
    # From HiFi-GAN, Avocodo keeps its own lower-rate heads, and widens the last with zeros.
    for name, fresh in network.state_dict().items():
        if name.startswith("heads."):
            given = weights.get(name, fresh)
            weights[name] = functional.pad(given, [(fresh.shape[-1] - given.shape[-1]) // 2] * 2)
        elif name.startswith(network.additions):
            weights.setdefault(name, fresh)
    if not fits(network, weights):
        raise TimbrelError(f"{option} {init}: its network is not the one in the recipe")
    return weights


def starting_discriminator(init: str, discriminator: nn.Module) -> dict[str, Tensor]:
    """The weights of `init`'s discriminator, if it has a like one, or else its own.

    Against an untrained one, a short run makes a trained model sound less natural.
    """
    weights: dict[str, Tensor] = {}
    if (Path(init) / checkpoint.NAME).is_file():
        weights = (checkpoint.load_checkpoint(Path(init))["discriminator"] or {}).get("weights", {})
    elif not Path(init).is_file() and (path := open_bundle(init).folder / DISCRIMINATOR).is_file():
        weights = load(path.read_bytes())
    return weights if fits(discriminator, weights) else discriminator.state_dict()
