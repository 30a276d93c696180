"""A whole vocoder as one ONNX file, which needs nothing of Timbrel's to run."""

from pathlib import Path

import onnx
import torch

from timbrel import __version__
from timbrel.dsp.conventions import numbers_of
from timbrel.dsp.melspec import MelSpec
from timbrel.files import refuse_existing, staged
from timbrel.models.network import Graph
from timbrel.runtime.vocoding.synthesis import PROJECTION_STEPS, Quality
from timbrel.training.export.graph import trace
from timbrel.training.modules import Generator


def export_standalone(
    model: str, preset: MelSpec | None, quality: Quality, output: Path | None
) -> Path:
    """Its input `mel` is (1, bands, frames), and its output `samples` is (1, samples)."""
    generator = Generator.from_model(model, preset, PROJECTION_STEPS[quality])
    spec = generator.spec
    output = output or Path(f"{Path(model).name}-{spec.name}.onnx")
    refuse_existing(output, False, "choose another name with -o")
    example, axes = {"mel": torch.zeros(1, spec.bands, 50)}, {"mel": ("", "frames")}
    graph = Graph(lambda mel: {"samples": generator(mel)}, example, ("samples",), axes, 1)
    exported = trace(generator.network, graph, optimize=True)
    onnx.helper.set_model_props(
        exported, {"timbrel": __version__, "preset": spec.name, "convention": numbers_of(spec)}
    )
    with staged(output, False) as draft:
        draft.write_bytes(exported.SerializeToString())
    return output
