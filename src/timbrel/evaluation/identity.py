"""Whose voice it is, and which words it says. Each takes mono audio at `listeners.RATE`."""

import os
import warnings
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np

from timbrel.evaluation.perceptual import RATE
from timbrel.text.recognition import recogniser
from timbrel.text.spelling import spoken


@cache
def _encoder() -> Any:
    with warnings.catch_warnings(action="ignore"):  # webrtcvad imports pkg_resources
        from resemblyzer import VoiceEncoder

    # Its weights, part of the package itself, are in a format that PyTorch no longer vets.
    with (
        patch.dict(os.environ, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1"),
        warnings.catch_warnings(action="ignore"),
    ):
        return VoiceEncoder("cpu", verbose=False)


def speaker_embedding(samples: np.ndarray) -> np.ndarray:
    """Resemblyzer's embedding, weighted by the length of the speech. Without speech it is 0."""
    encoder = _encoder()
    from resemblyzer import preprocess_wav

    speech = preprocess_wav(samples) if samples.any() else samples[:0]
    return encoder.embed_utterance(speech) * len(speech) if len(speech) else np.zeros(256)


def similarity(first: np.ndarray, second: np.ndarray) -> float | None:
    """The cosine between two voice prints."""
    sizes = np.linalg.norm(first) * np.linalg.norm(second)
    return float(first @ second / sizes) if sizes else None


def transcribe(samples: np.ndarray, whisper: str | None) -> str:
    return recogniser(whisper)(samples, RATE) if samples.any() else ""


def character_error_rate(hypothesis: str, reference: str) -> float | None:
    """Over the words as spoken, so that case, punctuation and digits make no difference."""
    from jiwer import cer

    ours, theirs = (" ".join(word for word, _ in spoken(text)) for text in (hypothesis, reference))
    return float(cer(theirs, ours)) if theirs else None
