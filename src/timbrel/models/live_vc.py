"""A converter for live speech. It looks three frames ahead, and hears the voice only once."""

from typing import Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from timbrel.bundle import GRAPH, STREAM, VOICE
from timbrel.context import Context
from timbrel.documents import Settings
from timbrel.dsp.logmel import NATIVE
from timbrel.models.cache import caching, with_left_context
from timbrel.models.conformer import TimeConv
from timbrel.models.network import Graph, Network, example_frames
from timbrel.models.sequences import PROSODY, SPREAD, active, grain, loudness, prosody, stack_frames

BANDS = NATIVE.bands
REDUCTION_FACTOR = 2  # frames to a step
MEMORY = 80  # steps over which the speaker's usual envelope is taken
KEY = 32  # values in each head's keys


class LiveSettings(Settings):
    kind: Literal["live-vc"]
    width: int = Field(gt=0)
    blocks: int = Field(gt=0)  # in the encoder, and again in the decoder
    heads: int = Field(gt=0)  # of attention over the reference's steps
    source_filter: Literal[True] = True


class Voice(NamedTuple):
    keys: Tensor  # (batch, heads, KEY, steps)
    values: Tensor  # (batch, heads, steps, width / heads)
    shapes: Tensor  # (batch, steps, REDUCTION_FACTOR * BANDS): envelopes less their loudness
    style: Tensor  # (batch, blocks, 2 * width): each decoder block's gains and offsets


def _unit(width: int) -> nn.Module:
    layers = TimeConv(width, width, 3, 0), nn.LeakyReLU(), nn.Linear(width, width)
    return nn.Sequential(*layers)


def _usual(shapes: Tensor, weights: Tensor) -> Tensor:
    """(batch, steps, BANDS + 1): the mean of the recent speech's, and how much of it there was."""
    terms = with_left_context(torch.cat([shapes * weights, weights], 2), MEMORY - 1)
    means = functional.avg_pool2d(terms[:, None], (MEMORY, 1), 1)[:, 0]
    return means / (means[..., -1:] + 0.1)


class LiveVC(Network):
    """AGAIN-VC's plan, made causal: a running mean takes the place of its instance norms."""

    job = "converter"
    exported = ("envelope",)
    features = BANDS + 2

    def __init__(self, settings: LiveSettings) -> None:
        super().__init__()
        width, stacked = settings.width, REDUCTION_FACTOR * BANDS
        self.heads, self.width = settings.heads, width
        self.stem = TimeConv(stacked + BANDS + 1 + REDUCTION_FACTOR, width, 3, 1)
        self.encoder = nn.ModuleList(_unit(width) for _ in range(settings.blocks))
        self.keys = nn.Linear(width, self.heads * KEY)
        self.sharpness = nn.Parameter(torch.full((self.heads, 1, 1), 2.5))
        self.values = nn.Linear(stacked, width)
        self.style = nn.Linear(width + 2 * BANDS, settings.blocks * 2 * width)
        self.style.weight.data *= 0.1
        self.merge = nn.Linear(2 * width + REDUCTION_FACTOR * PROSODY, width)
        self.decoder = nn.ModuleList(_unit(width) for _ in range(settings.blocks))
        self.head = nn.Linear(width, 2 * stacked)
        self.head.weight.data *= 0.1
        self.context = Context(
            left_context=REDUCTION_FACTOR * (MEMORY + 4 * settings.blocks + 1),
            lookahead=2 * REDUCTION_FACTOR - 1,
            stride=REDUCTION_FACTOR,
            multiple=REDUCTION_FACTOR,
        )

    def _normed(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, [self.width])

    def _by_head(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)

    def _encoded(self, envelope: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, steps, width), and the (batch, heads, steps, KEY) unit vectors to match it by."""
        level = loudness(envelope)
        shapes = ((envelope - level) / SPREAD).unflatten(1, (-1, REDUCTION_FACTOR))
        usual = _usual(shapes.mean(2), active(envelope)[:, ::REDUCTION_FACTOR])
        centred = (shapes - usual[:, :, None, :BANDS]).flatten(2)
        x = self.stem(torch.cat([centred, usual, stack_frames(level / 2, REDUCTION_FACTOR)], 2))
        for unit in self.encoder:
            x = x + unit(self._normed(x))
        x = self._normed(x)
        return x, functional.normalize(self._by_head(self.keys(x)).float(), dim=3)

    def voice(self, reference: Tensor) -> Voice:
        envelope = reference[..., :BANDS]
        hidden, keys = self._encoded(envelope)
        shapes, weights = envelope - loudness(envelope), active(envelope)
        weights = weights / weights.sum(1, keepdim=True)
        mean = (weights * shapes).sum(1, keepdim=True)
        deviation = (weights * (shapes - mean).abs()).sum(1)
        summary = torch.cat([hidden.mean(1).float(), mean[:, 0] / SPREAD, deviation], 1)
        shapes = stack_frames(shapes, REDUCTION_FACTOR)
        return Voice(
            keys.mT * self.sharpness.exp(),
            self._by_head(self.values(shapes / SPREAD)).float(),
            shapes,
            self.style(summary).unflatten(1, (len(self.decoder), -1)).float(),
        )

    def say(self, features: Tensor, voice: Voice) -> dict[str, Tensor]:
        envelope = features[..., :BANDS]
        hidden, queries = self._encoded(envelope)
        attention = (queries @ voice.keys).float().softmax(3)
        found = (attention @ voice.values).transpose(1, 2).flatten(2)
        tune = stack_frames(prosody(features, BANDS), REDUCTION_FACTOR)
        x = self.merge(torch.cat([hidden.float(), found.float(), tune], 2))
        for number, unit in enumerate(self.decoder):
            style = voice.style[:, number, None]
            x = x + unit(
                self._normed(x) * (1 + style[..., : self.width]) + style[..., self.width :]
            )
        parts = self.head(x).float().reshape(len(x), -1, 2 * BANDS)
        matched = (attention.mean(1) @ voice.shapes).float().reshape(envelope.shape)
        smooth = matched + loudness(envelope) + parts[..., :BANDS]
        steps = with_left_context(stack_frames(envelope, REDUCTION_FACTOR), 1, repeat=True)
        around = torch.cat([steps, steps[:, -1:]], 1).reshape(len(x), -1, BANDS)
        fine = grain(around)[:, REDUCTION_FACTOR:-REDUCTION_FACTOR]
        return {"envelope": smooth + (0.5 + parts[..., BANDS:]) * fine, "smooth": smooth}

    def forward(self, features: Tensor, reference: Tensor) -> dict[str, Tensor]:
        """As AGAIN-VC's, without a `code`."""
        return self.say(features, self.voice(reference))

    def _step(self, features: Tensor, state: Tensor | None, *voice: Tensor) -> dict[str, Tensor]:
        with caching(state, self.context) as cache:
            return self.say(features, Voice(*voice)) | {"next_state": cache.next_state()}

    @torch.no_grad()
    def graphs(self, size: int) -> dict[str, Graph]:
        features, reference = (
            example_frames(REDUCTION_FACTOR * steps, self.features) for steps in (size, size + 3)
        )
        voice, axes = self.voice(reference), {"features": ("frames",)}
        state = self._step(features, None, *voice)["next_state"]
        steps = {"keys": ("", "", "steps"), "values": ("", "steps"), "shapes": ("steps",)}
        return {
            GRAPH: Graph(
                self.forward,
                {"features": features, "reference": reference},
                self.exported,
                axes | {"reference": ("reference_frames",)},
                REDUCTION_FACTOR,
            ),
            VOICE: Graph(
                lambda frames: self.voice(frames)._asdict(),
                {"features": reference},
                Voice._fields,
                axes,
                REDUCTION_FACTOR,
            ),
            STREAM: Graph(
                self._step,
                {"features": features, "state": state, **voice._asdict()},
                (*self.exported, "next_state"),
                axes | steps,
                REDUCTION_FACTOR,
            ),
        }
