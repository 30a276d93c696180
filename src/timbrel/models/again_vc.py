"""AGAIN-VC: one encoder. Instance norms take the speaker out, and AdaINs put one back."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from timbrel.bundle import GRAPH
from timbrel.context import Context
from timbrel.documents import Settings
from timbrel.models.network import Graph, Network, example_frames
from timbrel.models.sequences import (
    CENTRE,
    PROSODY,
    SPREAD,
    Conv,
    Moments,
    Norm,
    Postnet,
    active,
    instance_norm,
    loudness,
    norm,
    prosody,
    stack_frames,
)

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": torch.relu,
    "elu": functional.elu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
}


class AgainSettings(Settings):
    """The defaults are the paper's."""

    kind: Literal["again-vc"]
    width: int = Field(256, gt=0)
    blocks: int = Field(6, gt=0)
    code: int = Field(4, gt=0)
    activation: Literal["none", "relu", "elu", "tanh", "sigmoid"] = "sigmoid"
    alpha: float = 0.1  # the sigmoid's slope
    encoders: Literal[1, 2] = 1
    recurrent_layers: int = Field(2, ge=0)
    norm: Norm = "batch"
    reduction_factor: Literal[1, 2] = 1  # frames to a step
    code_noise: float = 0  # added in training, so that a bounded code can carry only so much
    source_filter: bool = False  # take the envelope, pitch and voicing apart; pauses do not count
    matching_heads: int = Field(0, ge=0)  # of attention over the reference's frames
    postnet: int = Field(0, ge=0)  # its channels


class Encoded(NamedTuple):
    code: Tensor  # (batch, steps, code), after the activation
    hidden: Tensor  # (batch, steps, width)
    moments: list[Moments]  # one for each block
    weights: Tensor  # (batch, steps, 1): how much each step counted


def _unit(settings: AgainSettings) -> nn.Module:
    width = settings.width
    return nn.Sequential(
        Conv(width, width, 3), norm(settings.norm, width), nn.LeakyReLU(), Conv(width, width, 3)
    )


def _adapted(x: Tensor, weights: Tensor, moments: Moments) -> Tensor:
    return instance_norm(x, weights)[0] * moments.deviation + moments.mean


class Encoder(nn.Module):
    def __init__(self, settings: AgainSettings, bands: int) -> None:
        super().__init__()
        self.settings = settings
        self.stem = Conv(settings.reduction_factor * bands, settings.width, 1)
        self.blocks = nn.ModuleList(_unit(settings) for _ in range(settings.blocks))
        self.head = Conv(settings.width, settings.code, 1)

    def forward(self, envelope: Tensor) -> Encoded:
        settings = self.settings
        weights = stack_frames(active(envelope), settings.reduction_factor).amax(2, keepdim=True)
        weights = weights if settings.source_filter else torch.ones_like(weights)
        x, removed = (
            self.stem(stack_frames((envelope - CENTRE) / SPREAD, settings.reduction_factor)),
            [],
        )
        for block in self.blocks:
            x, moments = instance_norm(x + block(x), weights)
            removed.append(moments)
        slope = settings.alpha if settings.activation == "sigmoid" else 1
        code = ACTIVATIONS[settings.activation](slope * self.head(x).float())
        return Encoded(code, x, removed, weights)


class Decoder(nn.Module):
    def __init__(self, settings: AgainSettings, bands: int) -> None:
        super().__init__()
        width, layers = settings.width, settings.recurrent_layers
        self.code_noise = settings.code_noise
        self.stem = Conv(settings.code, width, 3)
        self.first = nn.ModuleList(_unit(settings) for _ in range(settings.blocks))
        self.second = nn.ModuleList(_unit(settings) for _ in range(settings.blocks))
        self.recurrence = nn.GRU(width, width, layers, batch_first=True) if layers else None
        self.head = nn.Linear(width, settings.reduction_factor * bands)

    def forward(self, source: Encoded, voice: Encoded, hints: Tensor | float) -> Tensor:
        """(batch, steps, reduction_factor * bands), standardised."""
        code = _adapted(source.code, source.weights, instance_norm(voice.code, voice.weights)[1])
        if self.training and self.code_noise:
            code = code + self.code_noise * torch.randn_like(code)
        x = functional.leaky_relu(self.stem(code)) + hints
        for first, second, moments in zip(self.first, self.second, voice.moments, strict=True):
            y = first(x)
            x = _adapted(x + y + second(y), source.weights, moments)
        if self.recurrence:
            x = self.recurrence(torch.cat([voice.moments[-1].mean, x], dim=1))[0][:, 1:]
        return self.head(x).float()


class Matcher(nn.Module):
    """Finds, for each step of the source, the steps of the reference that say the same sound."""

    SIZE = 32

    def __init__(self, settings: AgainSettings, bands: int) -> None:
        super().__init__()
        self.heads, self.reduction_factor, width = (
            settings.matching_heads,
            settings.reduction_factor,
            settings.width,
        )
        self.keys = nn.Linear(width, self.heads * self.SIZE)
        self.sharpness = nn.Parameter(torch.full((self.heads, 1, 1), 2.5))
        self.values = nn.Linear(self.reduction_factor * bands + settings.code, width)
        self.hints = nn.Linear(width + self.heads, width)

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)

    def forward(self, source: Encoded, voice: Encoded, shapes: Tensor) -> tuple[Tensor, Tensor]:
        """Hints for the decoder, and the matching blend of the reference's (folded) `shapes`."""
        queries, keys = (
            functional.normalize(self._split(self.keys(each.hidden)).float(), dim=3)
            for each in (source, voice)
        )
        similarity = queries @ keys.transpose(2, 3)
        attention = (similarity.float() * self.sharpness.exp()).softmax(3)
        values = self._split(self.values(torch.cat([shapes / SPREAD, 3 * voice.code], dim=2)))
        found = (attention @ values).transpose(1, 2).flatten(2)
        certainty = 4 * (attention * similarity).sum(3).transpose(1, 2) - 2
        hints = self.hints(torch.cat([found.float(), certainty], dim=2))
        return hints, (attention.mean(1) @ shapes).float()


class AgainVC(Network):
    job = "converter"
    exported = ("envelope",)

    def __init__(self, settings: AgainSettings, bands: int) -> None:
        super().__init__()
        self.bands, self.reduction_factor = bands, settings.reduction_factor
        self.features = bands + 2 * settings.source_filter
        self.context = Context(0, 0, multiple=2 if settings.postnet else settings.reduction_factor)
        self.encoder = Encoder(settings, bands)
        self.voice_encoder = Encoder(settings, bands) if settings.encoders == 2 else None
        self.decoder = Decoder(settings, bands)
        for layer in self.modules():
            if isinstance(layer, Conv):
                nn.init.xavier_uniform_(layer.weight)
        steps = PROSODY * settings.reduction_factor
        self.prosody_in = Conv(steps, settings.width, 3) if settings.source_filter else None
        self.matcher = Matcher(settings, bands) if settings.matching_heads else None
        self.postnet = Postnet(settings.postnet) if settings.postnet else None

    def graphs(self, size: int) -> dict[str, Graph]:
        inputs = {
            "features": example_frames(size * self.context.multiple, self.features),
            "reference": example_frames((size + 3) * self.context.multiple, self.features),
        }
        axes = {"features": ("frames",), "reference": ("reference_frames",)}
        return {GRAPH: Graph(self.forward, inputs, self.exported, axes, self.context.multiple)}

    def forward(self, features: Tensor, reference: Tensor) -> dict[str, Tensor]:
        """Say `features` in the voice of `reference`. Both are as `conversion.features` gives them.

        envelope, and `smooth`, which is that before any postnet: (batch, frames, bands).
        code: (batch, steps, code).
        """
        source_mel, example = features[..., : self.bands], reference[..., : self.bands]
        source, voice = self.encoder(source_mel), (self.voice_encoder or self.encoder)(example)
        hints: Tensor | float = 0
        start: Tensor | float = CENTRE
        if self.prosody_in:
            hints = self.prosody_in(
                stack_frames(prosody(features, self.bands), self.reduction_factor)
            )
        if self.matcher:
            found, shapes = self.matcher(
                source, voice, stack_frames(example - loudness(example), self.reduction_factor)
            )
            hints, start = hints + found, shapes.reshape(source_mel.shape) + loudness(source_mel)
        change = self.decoder(source, voice, hints).reshape(source_mel.shape)
        smooth = start + change * (1 if self.matcher else SPREAD)
        envelope = self.postnet(smooth, source_mel) if self.postnet else smooth
        return {"envelope": envelope, "smooth": smooth, "code": source.code}
