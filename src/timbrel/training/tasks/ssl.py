"""The features of a self-supervised speech model. They need the `asr` extra."""

from functools import cache

import torch
from torch import Tensor, nn

from timbrel.text.hub import loading

RATE, HOP, WINDOW = 16000, 320, 400


@cache
def _model(name: str, layers: int, device: torch.device) -> nn.Module:
    import transformers

    with loading(name, "wav2vec 2.0"), torch.random.fork_rng(devices=()):
        kind = transformers.Wav2Vec2Model
        model: nn.Module = kind.from_pretrained(name, num_hidden_layers=layers, dtype="float32")
    return model.eval().to(device)


@torch.no_grad()
def ssl_features(samples: Tensor, seconds: Tensor, name: str, layers: int) -> Tensor:
    """(batch, samples) at RATE -> (batch, times, width), at each of the times in `seconds`."""
    samples = samples / (samples.std(1, keepdim=True) + 1e-6)
    hidden = _model(name, layers, samples.device)(samples)[0].float()
    places = ((seconds * RATE - WINDOW / 2) / HOP).clamp(0, hidden.shape[1] - 1)
    before, after = hidden[:, places.floor().long()], hidden[:, places.ceil().long()]
    return before.lerp(after, places.frac()[:, None])
