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
from timbrel.runtime.session import Session
from timbrel.runtime.workers import Workers
from timbrel.training.checkpoint import load_checkpoint
from timbrel.training.graph import build_graph
from timbrel.training.recipe import Recipe


def export_run(run: Path, output: Path) -> None:
    """Bundle the run's averaged weights."""
    state = load_checkpoint(run)
    recipe = validate(state["recipe"], Recipe, run)
    network = build_network(recipe.network, recipe.conventions[0].bands)
    network.load_state_dict(state["average"])
    hours = sum(corpus["hours"] for corpus in state["data"])
    start = f"the model `{state['init']}`" if state["init"] else "random weights"
    origin = (
        f"Trained from {start} for {state['step']:,} steps ({state['seconds'] / 60:.0f} minutes) "
        f"on {hours:.2f} hours of speech."
    )
    write_bundle(network, recipe.network, recipe.conventions, origin, output)


def write_bundle(
    network: Network,
    settings: NetworkSettings,
    conventions: list[MelSpec],
    origin: str,
    output: Path,
) -> None:
    """Write the bundle, unless its graph and the network disagree."""
    with staged_folder(output) as folder:
        halved = {
            name: (tensor.half() if tensor.is_floating_point() else tensor).contiguous()
            for name, tensor in network.state_dict().items()
        }
        network.eval().load_state_dict(halved)
        files = {bundle.WEIGHTS: save(halved)}
        files[bundle.GRAPH] = build_graph(network, files[bundle.WEIGHTS])
        manifest = Manifest(
            job=network.job,
            network=settings.model_dump(mode="json"),
            outputs=network.exported,
            context=network.context,
            conventions=tuple(conventions),
            parameters=sum(weight.numel() for weight in network.parameters()),
            checksums={name: zlib.crc32(content) for name, content in files.items()},
        )
        files[bundle.MANIFEST] = manifest.model_dump_json(indent=2).encode() + b"\n"
        files[bundle.CARD] = (
            f"# {output.name}\n\nA {settings.kind} {network.job} with {manifest.parameters:,} "
            f"parameters. {origin}\n\nBefore you share it, add the data's sources and licences, "
            "its scores and its limits here.\n"
        ).encode()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        _check_agreement(network, Session(bundle.Bundle(folder, manifest)))


def _check_agreement(network: Network, session: Session) -> None:
    context = network.context
    frames = (context.future // context.multiple + 8) * context.multiple
    features = np.random.default_rng(0).normal(-3, 1, (frames, network.features)).astype("f4")
    with torch.no_grad():
        expected = network(torch.from_numpy(features)[None])
    for name, rows in session.stage(Workers(1))({"features": features}).items():
        wanted = expected[name][0, : len(rows)].numpy()
        if not np.allclose(rows, wanted, rtol=1e-2, atol=2e-3 * abs(wanted).max()):
            raise TimbrelError(f"export failed: the graph and the network disagree on {name!r}")
