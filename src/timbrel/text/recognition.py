"""Speech to text by Whisper. Needs the `asr` extra."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
import soxr

from timbrel.text.hub import loading

DEFAULT = "openai/whisper-base"
RATE = 16000


class Recogniser:
    """`model` is a name on the Hugging Face hub, which is downloaded once, or a folder."""

    def __init__(self, model: str) -> None:
        import transformers

        with loading(model, "Whisper"):
            self._processor = transformers.WhisperProcessor.from_pretrained(model)
            # Some checkpoints are stored in fp16, and would be loaded so.
            self._model = transformers.WhisperForConditionalGeneration.from_pretrained(
                model, dtype="float32"
            )
        self._multilingual = getattr(self._model.generation_config, "is_multilingual", False)
        self._lock = threading.Lock()

    def _features(self, samples: np.ndarray, rate: int) -> Any:
        narrow = soxr.resample(samples / (abs(samples).max() + 1e-9), rate, RATE)
        return self._processor(narrow, sampling_rate=RATE, return_tensors="pt").input_features

    def language(self, samples: np.ndarray, rate: int) -> str:
        """The code, such as `en`, of the language that the audio seems to be in."""
        if not self._multilingual:
            return "en"
        with self._lock:
            token = self._model.detect_language(self._features(samples, rate))
        return self._processor.tokenizer.decode(token).strip("<|>")

    def __call__(self, samples: np.ndarray, rate: int, language: str = "en") -> str:
        """The words in up to 30 seconds of mono audio."""
        most = 20 + round(8 * len(samples) / rate)  # more than anyone says, which cuts a loop short
        with self._lock:
            tokens = self._model.generate(
                self._features(samples, rate),
                language=language if self._multilingual else None,
                max_new_tokens=most,
            )
        return self._processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()


@lru_cache(maxsize=1)
def recogniser(model: str | None) -> Recogniser:
    return Recogniser(model or DEFAULT)
