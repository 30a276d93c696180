"""Making a bundle from a run."""

import zlib
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save

from timbrel import bundle
from timbrel.bundle import Manifest
from timbrel.documents import validate
from timbrel.dsp.melspec import MelSpec
from timbrel.errors import TimbrelError
from timbrel.files import staged_folder
from timbrel.models.kinds import NetworkSettings, build_network
from timbrel.models.network import Network
from timbrel.runtime.engine.session import Session
from timbrel.training.checkpoints.checkpoint import load_checkpoint
from timbrel.training.checkpoints.weights import starting_weights
from timbrel.training.export.graph import build_graph
from timbrel.training.recipe import Recipe


def export_run(run: Path, output: Path, blend: str | None = None) -> None:
    """Bundle the run's averaged weights, or the mean of those and the model `blend`'s."""
    state = load_checkpoint(run)
    recipe = validate(state["recipe"], Recipe, run)
    network = build_network(recipe.network, recipe.conventions[0])
    network.load_state_dict(state["ema"])
    hours = sum(corpus["hours"] for corpus in state["data"])
    start = f"the model `{state['init']}`" if state["init"] else "random weights"
    origin = (
        f"Trained from {start} for {state['step']:,} steps ({state['seconds'] / 60:.0f} minutes) "
        f"on {hours:.2f} hours of speech."
    )
    if blend:
        theirs = starting_weights(blend, network, "--blend")
        for name, weight in network.state_dict().items():
            if weight.is_floating_point():
                weight.lerp_(theirs[name].to(weight.dtype), 0.5)
        origin += f" Then averaged with `{Path(blend).name}`."
    vocoder = state["vocoder"] if network.job in ("restorer", "converter") else None
    write_bundle(network, recipe.network, recipe.conventions, origin, output, vocoder)


def write_bundle(
    network: Network,
    settings: NetworkSettings,
    conventions: list[MelSpec],
    origin: str,
    output: Path,
    vocoder: int | None = None,
) -> None:
    """Write the bundle, unless its graph and the network disagree."""
    with staged_folder(output) as folder:
        halved = {
            name: (tensor.half() if tensor.is_floating_point() else tensor).contiguous()
            for name, tensor in network.state_dict().items()
        }
        network.eval().load_state_dict(halved)
        files = {bundle.WEIGHTS: save(halved)}
        for name, graph in network.graphs(5).items():
            files[name] = build_graph(network, graph, files[bundle.WEIGHTS])
        manifest = Manifest(
            job=network.job,
            network=settings.model_dump(mode="json"),
            outputs=network.exported,
            context=network.context,
            conventions=tuple(conventions),
            parameters=sum(weight.numel() for weight in network.parameters()),
            checksums={name: zlib.crc32(content) for name, content in files.items()},
            vocoder=vocoder,
        )
        files[bundle.MANIFEST] = manifest.model_dump_json(indent=2).encode() + b"\n"
        what = " ".join(dict.fromkeys([settings.kind, network.job]))
        files[bundle.CARD] = (
            f"# {output.name}\n\nA {what} with {manifest.parameters:,} "
            f"parameters. {origin}\n\nBefore you share it, add the data's sources and licences, "
            "its scores and its limits here.\n"
        ).encode()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        _check_agreement(network, bundle.Bundle(folder, manifest))


def _check_agreement(network: Network, exported: bundle.Bundle) -> None:
    for file, graph in network.graphs(8).items():
        with torch.no_grad():
            expected = graph.function(*graph.inputs.values())
        inputs = {name: each[0].numpy() for name, each in graph.inputs.items()}
        for name, rows in Session(exported, file).run(inputs).items():
            target = expected[name][0].numpy()
            if not np.allclose(rows, target, rtol=1e-2, atol=2e-3 * abs(target).max()):
                raise TimbrelError(f"export failed: the graph and the network disagree on {name!r}")
