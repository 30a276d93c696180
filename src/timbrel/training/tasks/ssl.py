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
    return model.eval().requires_grad_(False).to(device)


def hidden_states(samples: Tensor, name: str, layers: int) -> Tensor:
    """(batch, samples) at RATE -> (batch, steps, width). Gradients pass through it."""
    samples = samples / (samples.std(1, keepdim=True) + 1e-6)
    return _model(name, layers, samples.device)(samples)[0].float()


@torch.no_grad()
def ssl_features(samples: Tensor, seconds: Tensor, name: str, layers: int) -> Tensor:
    """(batch, samples) at RATE -> (batch, times, width), at each of the times in `seconds`."""
    hidden = hidden_states(samples, name, layers)
    places = ((seconds * RATE - WINDOW / 2) / HOP).clamp(0, hidden.shape[1] - 1)
    before, after = hidden[:, places.floor().long()], hidden[:, places.ceil().long()]
    return before.lerp(after, places.frac()[:, None])
