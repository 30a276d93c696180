"""Speech to text by Whisper. Needs the `asr` extra."""

import threading
from functools import lru_cache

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
            self._model = transformers.WhisperForConditionalGeneration.from_pretrained(model)
        self._lock = threading.Lock()

    def __call__(self, samples: np.ndarray, rate: int) -> str:
        """The English in up to 30 seconds of mono audio."""
        narrow = soxr.resample(samples / (abs(samples).max() + 1e-9), rate, RATE)
        heard = self._processor(narrow, sampling_rate=RATE, return_tensors="pt").input_features
        multilingual = getattr(self._model.generation_config, "is_multilingual", False)
        most = 20 + round(8 * len(narrow) / RATE)  # more than anyone says, which cuts a loop short
        with self._lock:
            tokens = self._model.generate(
                heard, language="en" if multilingual else None, max_new_tokens=most
            )
        return self._processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()


@lru_cache(maxsize=1)
def recogniser(model: str | None) -> Recogniser:
    return Recogniser(model or DEFAULT)
