"""Cotatron as a whole, with the decoder that says the aligned text in a named voice."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from timbrel.bundle import ALIGNER, ATTENTION, GRAPH
from timbrel.context import Context
from timbrel.models.cotatron.encoders import ResidualEncoder, TextEncoder
from timbrel.models.cotatron.recogniser import PhoneRecogniser
from timbrel.models.cotatron.settings import CotatronSettings, TacotronSettings
from timbrel.models.cotatron.tacotron import Tacotron
from timbrel.models.network import Graph, Network, example_frames
from timbrel.models.sequences import (
    CENTRE,
    PROSODY,
    SPREAD,
    Conv,
    Postnet,
    loudness,
    norm,
    prosody,
    stack_frames,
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

    def forward(self, x: Tensor, voice: Tensor, mask: Tensor) -> Tensor:
        scale, shift = self.condition(voice).split([x.shape[2]] * 2, dim=2)
        return self.convolution(functional.leaky_relu(self.norm(x) * scale + shift, 0.2) * mask)


class GBlock(nn.Module):
    def __init__(self, settings: CotatronSettings, inputs: int, width: int) -> None:
        super().__init__()
        self.units = nn.ModuleList(
            Unit(settings, inputs if dilation == 1 else width, width, dilation)
            for dilation in (1, 2, 4, 8)
        )
        self.shortcut = nn.Linear(inputs, width)

    def forward(self, x: Tensor, voice: Tensor, mask: Tensor) -> Tensor:
        first, second, third, fourth = self.units
        x = self.shortcut(x) + second(first(x, voice, mask), voice, mask)
        return x + fourth(third(x, voice, mask), voice, mask)


class Decoder(nn.Module):
    def __init__(self, settings: CotatronSettings, bands: int) -> None:
        super().__init__()
        widths, content = settings.decoder, settings.text_width + settings.residual
        content += PROSODY * settings.reduction_factor * settings.source_filter
        self.stem = Conv(content, widths[0], 7)
        self.blocks = nn.ModuleList(GBlock(settings, *pair) for pair in pairwise(widths))
        self.head = nn.Linear(widths[-1], settings.reduction_factor * bands)

    def forward(self, content: Tensor, voice: Tensor, mask: Tensor) -> Tensor:
        x = self.stem(content * mask)
        for block in self.blocks:
            x = block(x, voice, mask.to(x.dtype))
        return self.head(x).float()


class Cotatron(Network):
    job = "converter"
    exported = ("envelope",)
    BY_VOICE = ("voice_table.", "ltas_table.", "aligner.voice_head.")  # a row for each voice

    def __init__(self, settings: CotatronSettings, bands: int) -> None:
        super().__init__()
        self.bands, self.reduction_factor, self.voices = (
            bands,
            settings.reduction_factor,
            list(settings.voices),
        )
        self.features = bands + 2 * settings.source_filter
        self.context = Context(0, 0, multiple=2 if settings.postnet else settings.reduction_factor)
        self.text_encoder = TextEncoder(settings)
        sizes = settings.aligner
        self.aligner = (
            Tacotron(settings, sizes, bands)
            if isinstance(sizes, TacotronSettings)
            else PhoneRecogniser(settings, sizes, bands)
        )
        self.residual_encoder = ResidualEncoder(settings) if settings.residual else None
        self.voice_table = nn.Embedding(len(self.voices), settings.voice_width)
        self.decoder = Decoder(settings, bands)
        self.ltas_table = None  # each voice's mean envelope
        if settings.source_filter:
            self.ltas_table = nn.Embedding(len(self.voices), bands)
            nn.init.zeros_(self.ltas_table.weight)
        self.postnet = Postnet(settings.postnet) if settings.postnet else None

    def parts(self) -> list[nn.Module]:
        return [self, self.aligner]

    def graphs(self, size: int) -> dict[str, Graph]:
        features = example_frames(40 * size * self.context.multiple, self.features)
        symbols = torch.arange(len(SYMBOLS) - size - 6, len(SYMBOLS))[None]
        steps = features.shape[1] // self.reduction_factor
        both = {"features": features, "symbols": symbols}
        more = {
            "alignment": example_frames(steps, symbols.shape[1]).softmax(2),
            "voice": torch.zeros(1, dtype=torch.int64),
        }
        axes = {"features": ("frames",), "symbols": ("symbols",), "alignment": ("steps", "symbols")}
        multiple, aligner = self.context.multiple, self.aligner
        graphs = {GRAPH: Graph(self.forward, both | more, self.exported, axes, multiple)}
        if isinstance(aligner, PhoneRecogniser):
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

    def align(self, features: Tensor, symbols: Tensor, mask: Tensor | None = None) -> dict:
        """The aligner's outputs. mask: (batch, frames, 1), 0 for frames that only pad an item."""
        mel = features[..., : self.bands]
        text = self.text_encoder(symbols) if isinstance(self.aligner, Tacotron) else None
        return self.aligner(mel, symbols, text, mel[..., :1] * 0 + 1 if mask is None else mask)

    def forward(
        self, features: Tensor, symbols: Tensor, alignment: Tensor, voice: Tensor
    ) -> dict[str, Tensor]:
        """alignment: (batch, steps, symbols), 0 at steps that only pad an item. voice: (batch,).

        envelope, and `smooth`, which is that before any postnet: (batch, frames, bands).
        text, and `content`, which is that with the residual: (batch, steps, width).
        """
        source, mask = features[..., : self.bands], alignment.sum(2, keepdim=True).round()
        text = (alignment @ self.text_encoder(symbols)).float()
        parts = [text]
        if self.residual_encoder:
            steps = source.reshape(len(source), -1, self.reduction_factor, self.bands).mean(2)
            parts.append(self.residual_encoder(steps, mask).float())
        content = torch.cat(parts, dim=2)
        start: Tensor | float = CENTRE
        if self.ltas_table:
            parts.append(stack_frames(prosody(features, self.bands), self.reduction_factor))
            start = 3 * self.ltas_table(voice)[:, None] + loudness(source) / 2 + CENTRE
        pred = self.decoder(torch.cat(parts, dim=2), self.voice_table(voice)[:, None], mask)
        smooth = start + pred.reshape(source.shape) * (1 if self.ltas_table else SPREAD)
        envelope = self.postnet(smooth, source) if self.postnet else smooth
        return {"envelope": envelope, "smooth": smooth, "text": text, "content": content}
