"""A model on disk: a manifest, fp16 weights, an ONNX graph that reads them, and a card."""

import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from timbrel import migration
from timbrel.context import Context
from timbrel.documents import read_versioned
from timbrel.dsp.conventions import Preset, mel_spec
from timbrel.dsp.melspec import PRESETS, MelSpec
from timbrel.errors import TimbrelError, TimbrelWarning
from timbrel.files import PathLike

FORMAT = 2
MANIFEST, WEIGHTS, GRAPH, CARD = "manifest.json", "weights.safetensors", "graph.onnx", "card.md"
SHIPPED = Path(__file__).with_name("pretrained")
EARLIER_VOCODERS = SHIPPED / "earlier"  # a folder for each, since users' models depend on them
SPEECH = SHIPPED / "speech"  # synthetic recordings of the named voices
ALIGNER = "aligner.onnx"  # Cotatron's second graph
ATTENTION = "attention.onnx"  # one step of a Tacotron aligner, which ALIGNER then only begins
VOICE = "voice.onnx"  # what a live converter's STREAM needs to know of the reference
STREAM = "stream.onnx"  # the same network as GRAPH, carrying its state from block to block

type Job = Literal["vocoder", "restorer", "converter", "classifier"]


class Manifest(BaseModel):
    format: int = FORMAT
    job: Job
    network: dict[str, Any]  # the settings that rebuild it in PyTorch
    outputs: tuple[str, ...]
    context: Context
    conventions: tuple[MelSpec, ...]  # the mels that it learnt from; the first is its own
    parameters: int
    checksums: dict[str, int]  # CRC-32 of the weights and the graphs
    vocoder: int | None = None  # the checksum of the one that a restorer or converter was made for


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def checksum(self) -> int:
        """Of the weights."""
        return self.manifest.checksums[WEIGHTS]

    def vocoder(self) -> "Bundle":
        """The one that this model was made for: today's, or one kept from an earlier release."""
        current = open_bundle("vocoder")
        for each in (current, *map(open_bundle, sorted(EARLIER_VOCODERS.glob("*/")))):
            if each.checksum == self.manifest.vocoder:
                return each
        warnings.warn(
            f"the model {self.name!r} was made for a vocoder that this Timbrel lacks, and may "
            "sound different with the one it has",
            TimbrelWarning,
            stacklevel=2,
        )
        return current

    @property
    def card(self) -> str:
        path = self.folder / CARD
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""

    def convention(self, preset: Preset | None = None) -> MelSpec:
        """The convention that `preset` names, if the model takes it; for None, the model's own."""
        known = self.manifest.conventions
        spec = known[0] if preset is None else mel_spec(preset)

        def takes(wanted: MelSpec) -> bool:
            return "pitch" in self.manifest.outputs or wanted.layout == known[0].layout

        if not takes(spec):
            names = ", ".join(name for name, each in PRESETS.items() if takes(each))
            raise TimbrelError(
                f"the model {self.name!r} cannot take the {spec.name} convention; "
                f"it takes {names or known[0]}"
            )
        return spec

    def convention_within(self, spec: MelSpec) -> MelSpec:
        """That in which a vocoder works when given `spec`: a paper's knows only its own."""
        spec = self.convention(spec)
        return spec if "pitch" in self.manifest.outputs else self.convention()

    def read(self, name: str) -> bytes:
        """The weights or the graph, checked against the manifest."""
        path = self.folder / name
        if not path.is_file():
            raise TimbrelError(f"{self.folder}: the model is damaged ({name} is missing)")
        content = path.read_bytes()
        if zlib.crc32(content) != self.manifest.checksums.get(name):
            raise TimbrelError(f"{self.folder}: the model is damaged ({name} fails its checksum)")
        return content


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))


def open_bundle(model: PathLike, job: Job | None = None) -> Bundle:
    """A shipped model by its name, or any model by its folder."""
    folder = SHIPPED / model if model in shipped_names() else Path(model)
    if not folder.is_dir():
        names = ", ".join(shipped_names())
        raise TimbrelError(f"no model {str(model)!r}; give a model's folder or one of {names}")
    manifest = read_versioned(folder / MANIFEST, Manifest, FORMAT, "model", migration.manifest)
    if job and manifest.job != job:
        raise TimbrelError(f"the model {str(model)!r} is a {manifest.job}, not a {job}")
    return Bundle(folder.resolve(), manifest)
