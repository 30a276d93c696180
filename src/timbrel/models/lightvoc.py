"""LightVoc: Conformer blocks at the mel's frame rate, and no upsampling layer."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from timbrel.context import Context
from timbrel.documents import Settings
from timbrel.dsp import excitation, pitch
from timbrel.dsp.logmel import NATIVE
from timbrel.dsp.melspec import BINS
from timbrel.models.cache import with_left_context
from timbrel.models.conformer import ConformerSettings, TimeConv, conformer
from timbrel.models.layout import cells, image
from timbrel.models.network import Network


class LightVocSettings(Settings):
    kind: Literal["lightvoc"]
    head: Literal["excitation", "polar"]
    channels: int = 32  # of the excitation head's convolutions
    conformer: ConformerSettings


class PolarLightVoc(Network):
    """The paper's generator, which predicts every bin's magnitude and phase outright."""

    exported = ("magnitude", "angle")

    def __init__(self, settings: LightVocSettings, bands: int) -> None:
        super().__init__()
        middle, self.features = settings.conformer, bands
        self.stem = TimeConv(self.features, middle.width, 7, 3)
        self.conformer = conformer(middle)
        self.head = TimeConv(middle.width, 2 * BINS, 7, 3)
        self.context = Context(
            middle.left_context + 6, middle.lookahead + 6, multiple=middle.window
        )

    def forward(self, mel: Tensor) -> dict[str, Tensor]:
        """(batch, frames, bands) -> magnitude and angle, each (batch, frames, BINS)."""
        x = functional.leaky_relu(self.conformer(self.stem(mel)), 0.01)
        log_magnitude, angle = self.head(x).float().chunk(2, dim=2)
        return {"magnitude": log_magnitude.clamp(max=6).exp(), "angle": angle}


class ExcitedLightVoc(Network):
    """Names the pitch and shapes an excitation. It sees no absolute level, so any level works."""

    ripples: Tensor
    classes: Tensor
    features = NATIVE.bands + 1
    streams = True
    exported = ("pitch", "controls", "sharpening")
    HINTS = 8  # values that the Conformer hands to each band of the head

    def __init__(self, settings: LightVocSettings) -> None:
        super().__init__()
        middle, channels = settings.conformer, settings.channels
        self.stem = nn.Conv2d(4, channels, (4, 3), padding=(0, 1))
        self.band_bias = nn.Parameter(0.2 * torch.randn(excitation.BANDS, channels))
        self.ripple_out = nn.Linear(channels, 2)
        self.squeeze = nn.Linear(2 * NATIVE.bands + 1 + pitch.CLASSES, middle.width)
        self.conformer = conformer(middle)
        self.pitch_head = nn.Linear(middle.width, pitch.CLASSES)
        self.expand = nn.Linear(middle.width, excitation.BANDS * self.HINTS)
        self.hints_in = nn.Linear(self.HINTS + 2, channels)
        self.mix = nn.Conv2d(channels, channels, (1, 3), padding=(0, 1))
        self.head = nn.Linear(channels, len(excitation.CONTROLS) * excitation.SUBFRAMES + 2)
        self.head.weight.data *= 0.1
        nn.init.zeros_(self.head.bias)
        self.register_buffer("ripples", torch.from_numpy(pitch.harmonic_ripples(NATIVE)), False)
        self.register_buffer("classes", torch.arange(float(pitch.CLASSES)), False)
        self.context = Context(
            middle.left_context + 2, middle.lookahead + 2, multiple=middle.window
        )

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        """From `common_input`, (batch, frames, 101):

        pitch: (batch, frames), in cycles per sample; pitch_logits: (batch, frames, CLASSES).
        controls: (batch, frames, CONTROLS, SUBFRAMES, BANDS), for `excitation.draft`.
        sharpening: (batch, frames, bands), to add to a log-mel that is blurred.
        """
        log_mel, flag = features[..., :-1], features[..., -1:]
        shape = (log_mel - log_mel.amax(2, keepdim=True)).clamp(min=-12) / 2.5 + 1.5
        change = (log_mel - with_left_context(log_mel, 1, repeat=True)[:, :-1]).clamp(-5, 5)
        local = with_left_context(torch.cat([_paired(shape), _paired(change)], 3), 1)
        local = functional.pad(local, (0, 0, 0, 0, 0, 2))
        local = _with_bias(cells(self.stem(image(local))), self.band_bias)
        source_ripple = _each_band(self.ripple_out, local.relu()).flatten(2)
        salience = functional.linear(source_ripple, 0.25 * self.ripples)
        x = self.conformer(self.squeeze(torch.cat([shape, change, flag, salience.float()], 2)))
        logits = self.pitch_head(x).float() + salience.float()

        ripple = logits.detach().softmax(2) @ self.ripples
        hints = torch.cat([self.expand(x).unflatten(2, (-1, self.HINTS)), _paired(ripple)], 3)
        mixed = cells(self.mix(image((local + _each_band(self.hints_in, hints)).relu())))
        parts = _each_band(self.head, mixed.relu() + local).float().transpose(2, 3)
        sharpening, pulse, turn, noise = (parts[:, :, at : at + 2] for at in range(0, 8, 2))

        gain = _subframes((log_mel[..., ::2] + log_mel[..., 1::2]) / 2) + _bounded(pulse)
        noise = _bounded(2 * noise - 1)
        voiced = gain + functional.logsigmoid(-noise)
        controls = [voiced, 2 * turn, voiced + noise]
        return {
            "pitch": self._likeliest_pitch(logits.detach()),
            "controls": torch.stack(controls, dim=2),
            "sharpening": 0.5 * _bounded(sharpening.transpose(2, 3).flatten(2)),
            "pitch_logits": logits,
        }

    def _likeliest_pitch(self, logits: Tensor) -> Tensor:
        """The mean over the classes near the best one, which leaves other octaves out."""
        near = (self.classes - logits.argmax(2, keepdim=True)).abs() <= 4
        mean = (torch.where(near, logits, -1e4).softmax(2) * self.classes).sum(2)
        return pitch.LOWEST * 2 ** (mean / pitch.CLASSES_PER_OCTAVE)


def _with_bias(x: Tensor, bias: Tensor) -> Tensor:
    """(batch, frames, bands, channels). ONNX Runtime adds long rows far faster than short ones."""
    rows = bias.expand(x.shape[2:]).flatten().to(x.dtype)
    return (x.flatten(2) + rows).unflatten(2, x.shape[2:])


def _each_band(layer: nn.Linear, x: Tensor) -> Tensor:
    return _with_bias(functional.linear(x, layer.weight), layer.bias)


def _paired(bands: Tensor) -> Tensor:
    """(batch, frames, bands) -> (batch, frames, bands / 2, 2)."""
    return bands.unflatten(2, (-1, 2))


def _subframes(x: Tensor) -> Tensor:
    """(batch, frames, n) -> (batch, frames, 2, n): at each frame, and halfway to the next."""
    return torch.stack([x, (x + torch.cat([x[:, 1:], x[:, -1:]], dim=1)) / 2], dim=2)


def _bounded(log_gain: Tensor) -> Tensor:
    return 6 * (log_gain / 6).tanh()
