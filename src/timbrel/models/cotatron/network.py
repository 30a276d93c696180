"""Cotatron as a whole, with the decoder that says the aligned text in a named voice."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from timbrel.bundle import ALIGNER, ATTENTION, GRAPH
from timbrel.context import Context
from timbrel.models.cotatron.encoders import ResidualEncoder, TextEncoder
from timbrel.models.cotatron.listener import Listener
from timbrel.models.cotatron.settings import CotatronSettings, TacotronSettings
from timbrel.models.cotatron.tacotron import Tacotron
from timbrel.models.network import Graph, Network, example_frames
from timbrel.models.sequences import (
    CENTRE,
    PROSODY,
    SPREAD,
    Conv,
    Finisher,
    folded,
    loudness,
    norm,
    prosody,
)
from timbrel.text.symbols import SYMBOLS


class Unit(nn.Module):
    """A norm whose scale and shift come from the voice, then a convolution."""

    def __init__(
        self, settings: CotatronSettings, inputs: int, outputs: int, dilation: int
    ) -> None:
        super().__init__()
        self.norm = norm(settings.norm, inputs, affine=False)
        self.condition = nn.Linear(settings.voice_width, 2 * inputs)
        self.condition.weight.data *= 0.3
        self.condition.bias.data[:inputs] = 1
        self.convolution = Conv(inputs, outputs, 3, dilation)

    def forward(self, x: Tensor, voice: Tensor, real: Tensor) -> Tensor:
        scale, shift = self.condition(voice).split([x.shape[2]] * 2, dim=2)
        return self.convolution(functional.leaky_relu(self.norm(x) * scale + shift, 0.2) * real)


class GBlock(nn.Module):
    def __init__(self, settings: CotatronSettings, inputs: int, width: int) -> None:
        super().__init__()
        self.units = nn.ModuleList(
            Unit(settings, inputs if dilation == 1 else width, width, dilation)
            for dilation in (1, 2, 4, 8)
        )
        self.shortcut = nn.Linear(inputs, width)

    def forward(self, x: Tensor, voice: Tensor, real: Tensor) -> Tensor:
        first, second, third, fourth = self.units
        x = self.shortcut(x) + second(first(x, voice, real), voice, real)
        return x + fourth(third(x, voice, real), voice, real)


class Decoder(nn.Module):
    def __init__(self, settings: CotatronSettings, bands: int) -> None:
        super().__init__()
        widths, content = settings.decoder, settings.text_width + settings.residual
        content += PROSODY * settings.fold * settings.source_filter
        self.stem = Conv(content, widths[0], 7)
        self.blocks = nn.ModuleList(GBlock(settings, *pair) for pair in pairwise(widths))
        self.head = nn.Linear(widths[-1], settings.fold * bands)

    def forward(self, content: Tensor, voice: Tensor, real: Tensor) -> Tensor:
        x = self.stem(content * real)
        for block in self.blocks:
            x = block(x, voice, real.to(x.dtype))
        return self.head(x).float()


class Cotatron(Network):
    job = "converter"
    exported = ("envelope",)
    BY_VOICE = ("voice_table.", "colour_table.", "aligner.voice_head.")  # a row for each voice

    def __init__(self, settings: CotatronSettings, bands: int) -> None:
        super().__init__()
        self.bands, self.fold, self.voices = bands, settings.fold, list(settings.voices)
        self.features = bands + 2 * settings.source_filter
        self.context = Context(0, 0, multiple=2 if settings.finisher else settings.fold)
        self.text_encoder = TextEncoder(settings)
        sizes = settings.aligner
        self.aligner = (
            Tacotron(settings, sizes, bands)
            if isinstance(sizes, TacotronSettings)
            else Listener(settings, sizes, bands)
        )
        self.residual_encoder = ResidualEncoder(settings) if settings.residual else None
        self.voice_table = nn.Embedding(len(self.voices), settings.voice_width)
        self.decoder = Decoder(settings, bands)
        self.colour_table = None  # each voice's mean envelope
        if settings.source_filter:
            self.colour_table = nn.Embedding(len(self.voices), bands)
            nn.init.zeros_(self.colour_table.weight)
        self.finisher = Finisher(settings.finisher) if settings.finisher else None

    def parts(self) -> list[nn.Module]:
        return [self, self.aligner]

    def graphs(self, size: int) -> dict[str, Graph]:
        features = example_frames(40 * size * self.context.multiple, self.features)
        symbols = torch.arange(len(SYMBOLS) - size - 6, len(SYMBOLS))[None]
        steps = features.shape[1] // self.fold
        both = {"features": features, "symbols": symbols}
        more = {
            "alignment": example_frames(steps, symbols.shape[1]).softmax(2),
            "voice": torch.zeros(1, dtype=torch.int64),
        }
        axes = {"features": ("frames",), "symbols": ("symbols",), "alignment": ("steps", "symbols")}
        multiple, aligner = self.context.multiple, self.aligner
        graphs = {GRAPH: Graph(self.forward, both | more, self.exported, axes, multiple)}
        if isinstance(aligner, Listener):
            return graphs | {ALIGNER: Graph(self.align, both, ("scores", "best"), axes, multiple)}

        def begin(features: Tensor, symbols: Tensor) -> dict[str, Tensor]:
            return aligner.begin(features, self.text_encoder(symbols), features[..., :1] * 0 + 1)

        carried, begun = ("memory", "state", "weights"), begin(*both.values())
        step = {"features": features[:, :1]} | {name: begun[name].detach() for name in carried}
        by_symbol = dict.fromkeys(("memory", "weights"), ("symbols",))
        return graphs | {
            ALIGNER: Graph(begin, both, ("given", *carried), axes, multiple),
            ATTENTION: Graph(aligner.attend, step, ("scores", "next_state"), by_symbol, 1),
        }

    def align(self, features: Tensor, symbols: Tensor, real: Tensor | None = None) -> dict:
        """The aligner's outputs. real: (batch, frames, 1), 0 for frames that only pad an item."""
        mel = features[..., : self.bands]
        text = self.text_encoder(symbols) if isinstance(self.aligner, Tacotron) else None
        return self.aligner(mel, symbols, text, mel[..., :1] * 0 + 1 if real is None else real)

    def forward(
        self, features: Tensor, symbols: Tensor, alignment: Tensor, voice: Tensor
    ) -> dict[str, Tensor]:
        """alignment: (batch, steps, symbols), 0 at steps that only pad an item. voice: (batch,).

        envelope, and `smooth`, which is that before any finisher: (batch, frames, bands).
        text, and `content`, which is that with the residual: (batch, steps, width).
        """
        heard, real = features[..., : self.bands], alignment.sum(2, keepdim=True).round()
        text = (alignment @ self.text_encoder(symbols)).float()
        parts = [text]
        if self.residual_encoder:
            steps = heard.reshape(len(heard), -1, self.fold, self.bands).mean(2)
            parts.append(self.residual_encoder(steps, real).float())
        content = torch.cat(parts, dim=2)
        start: Tensor | float = CENTRE
        if self.colour_table:
            parts.append(folded(prosody(features, self.bands), self.fold))
            start = 3 * self.colour_table(voice)[:, None] + loudness(heard) / 2 + CENTRE
        made = self.decoder(torch.cat(parts, dim=2), self.voice_table(voice)[:, None], real)
        smooth = start + made.reshape(heard.shape) * (1 if self.colour_table else SPREAD)
        envelope = self.finisher(smooth, heard) if self.finisher else smooth
        return {"envelope": envelope, "smooth": smooth, "text": text, "content": content}
