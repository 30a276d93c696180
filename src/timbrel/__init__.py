"""Timbrel restores damaged speech, converts voices and vocodes mel spectrograms, fast, on a CPU."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from timbrel.adaptation import adapt as adapt
    from timbrel.audio.buffer import Audio, load
    from timbrel.degradations.named import degrade
    from timbrel.dsp.conventions import convention
    from timbrel.errors import TimbrelError
    from timbrel.jobs.api import restore
    from timbrel.mels.spectrogram import Mel, load_mel, mel
    from timbrel.runtime.conversion.converter import Converter
    from timbrel.runtime.diagnostics.diagnosis import Diagnosis
    from timbrel.runtime.diagnostics.inspection import inspect
    from timbrel.runtime.finishing import finish
    from timbrel.runtime.restoration.restorer import Restorer
    from timbrel.runtime.restoration.transfer import Transfer
    from timbrel.runtime.vocoding.vocoder import Vocoder

# ONNX Runtime reads this when it loads, which other libraries of ours can make it do.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.5.0"
# `adapt` is left out, since importing it needs PyTorch.
__all__ = [
    "Audio",
    "Converter",
    "Diagnosis",
    "Mel",
    "Restorer",
    "TimbrelError",
    "Transfer",
    "Vocoder",
    "convention",
    "degrade",
    "finish",
    "inspect",
    "load",
    "load_mel",
    "mel",
    "restore",
]

# Each name is imported when it is first used, so that the command starts quickly.
_HOMES = {
    "adapt": "adaptation",
    "convention": "dsp.conventions",
    "degrade": "degradations.named",
    "restore": "jobs.api",
    "finish": "runtime.finishing",
    "Transfer": "runtime.restoration.transfer",
    "Audio": "audio.buffer",
    "load": "audio.buffer",
    "TimbrelError": "errors",
    "Mel": "mels.spectrogram",
    "load_mel": "mels.spectrogram",
    "mel": "mels.spectrogram",
    "Converter": "runtime.conversion.converter",
    "inspect": "runtime.diagnostics.inspection",
    "Diagnosis": "runtime.diagnostics.diagnosis",
    "Restorer": "runtime.restoration.restorer",
    "Vocoder": "runtime.vocoding.vocoder",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'timbrel' has no attribute {name!r}")
    return getattr(import_module(f"timbrel.{_HOMES[name]}"), name)
