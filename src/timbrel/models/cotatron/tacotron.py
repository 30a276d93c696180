"""The paper's aligner: a multi-speaker Tacotron 2, which is told each true frame in turn."""

from itertools import pairwise

import torch
from scipy.stats import betabinom
from torch import Tensor, nn
from torch.nn import functional

from timbrel.models.cotatron.encoders import SpeakerEncoder
from timbrel.models.cotatron.settings import CotatronSettings, TacotronSettings
from timbrel.models.sequences import BatchNorm, Conv
from timbrel.text.symbols import PAD

ZONEOUT = 0.1
FILTERS, TAPS = 8, 21


class ZoneoutCell(nn.LSTMCell):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width)
        for bias in (self.bias_ih, self.bias_hh):
            bias.data[width : 2 * width] = 1  # the forget gate's

    def advance(self, x: Tensor, state: list[Tensor]) -> list[Tensor]:
        """The new hidden state and cell, in which some of the old ones is kept."""
        fresh = self(x, tuple(state))
        return [
            torch.lerp(new.float(), old, self._kept(old))
            for new, old in zip(fresh, state, strict=True)
        ]

    def _kept(self, old: Tensor) -> Tensor:
        share = torch.full_like(old, ZONEOUT)
        return share.bernoulli() if self.training else share


class DynamicAttention(nn.Module):
    """Dynamic convolution attention (Battenberg et al., 2020), which goes by position alone."""

    prior: Tensor

    def __init__(self, state: int, width: int) -> None:
        super().__init__()
        self.static = nn.Linear(TAPS, FILTERS)
        self.static_out = nn.Linear(FILTERS, width, bias=False)
        self.dynamic = nn.Sequential(
            nn.Linear(state, width), nn.Tanh(), nn.Linear(width, FILTERS * TAPS)
        )
        self.dynamic_out = nn.Linear(FILTERS, width)
        self.energy = nn.Linear(width, 1, bias=False)
        moves = betabinom.pmf(TAPS // 2 - torch.arange(TAPS), 10, 0.1, 0.9)
        self.register_buffer("prior", torch.tensor(moves, dtype=torch.float32), False)

    def forward(self, state: Tensor, previous: Tensor, barred: Tensor | int) -> Tensor:
        """The log of the next (batch, symbols) weights. `barred` is added before the softmax."""
        padded = functional.pad(previous, (TAPS // 2, TAPS // 2))
        near = torch.stack([padded[:, tap : tap + 1 - TAPS or None] for tap in range(TAPS)], dim=2)
        dynamic = near @ self.dynamic(state).unflatten(1, (TAPS, FILTERS))
        hidden = (self.static_out(self.static(near)) + self.dynamic_out(dynamic)).tanh()
        prior = (near * self.prior).sum(2).clamp(min=1e-8).log()
        return (self.energy(hidden)[..., 0].float() + prior + barred).log_softmax(1)


class Tacotron(nn.Module):
    def __init__(self, settings: CotatronSettings, sizes: TacotronSettings, bands: int) -> None:
        super().__init__()
        width, speaker, memory = sizes.width, sizes.speaker, settings.text_width + sizes.speaker
        self.speaker_encoder = SpeakerEncoder(sizes.speaker_channels, speaker, bands)
        self.classifier = nn.Sequential(
            nn.ReLU(), nn.Dropout(), nn.Linear(speaker, speaker), nn.ReLU(), nn.Dropout()
        )
        self.voice_head = nn.Linear(speaker, len(settings.voices))
        self.first_frame = nn.Parameter(torch.zeros(bands))
        self.prenet = nn.Sequential()
        for inputs, outputs in pairwise((bands, *[sizes.prenet] * 3)):
            self.prenet.extend(nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout()))
        self.attention_cell = ZoneoutCell(sizes.prenet + memory, width)
        self.attention = DynamicAttention(width, sizes.attention)
        self.decoder_cell = ZoneoutCell(width + memory, width)
        self.projection = nn.Linear(width + memory, bands)
        self.postnet = nn.Sequential()
        for inputs in (bands, width, width, width):
            layers = Conv(inputs, width, 5), BatchNorm(width), nn.Tanh(), nn.Dropout()
            self.postnet.extend(nn.Sequential(*layers))
        self.postnet.append(Conv(width, bands, 5))

    def begin(self, mel: Tensor, text: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """The `speaker`, the `memory`, each step's `given` frame, and `attend`'s first state."""
        speaker = self.speaker_encoder(mel, mask)
        memory = torch.cat([text, speaker[:, None].expand(-1, text.shape[1], -1)], dim=2).float()
        width = 2 * self.attention_cell.hidden_size + memory.shape[2]
        return {
            "speaker": speaker,
            "memory": memory,
            "given": torch.cat([self.first_frame.expand(len(mel), 1, -1), mel[:, :-1]], dim=1),
            "state": memory.new_zeros(len(mel), width),
            "weights": torch.ones_like(memory[..., 0]).cumsum(1).eq(1).float(),
        }

    def _parts(self, state: Tensor) -> list[Tensor]:
        """The attention cell's hidden state and its cell, then the context."""
        width = self.attention_cell.hidden_size
        return [state[:, :width], state[:, width : 2 * width], state[:, 2 * width :]]

    def attend(
        self,
        frame: Tensor,
        memory: Tensor,
        state: Tensor,
        weights: Tensor,
        barred: Tensor | int = 0,
    ) -> dict[str, Tensor]:
        """From a (batch, 1, bands) frame: the log attention as `scores`, and `next_state`."""
        *cell, context = self._parts(state)
        cell = self.attention_cell.advance(torch.cat([self.prenet(frame[:, 0]), context], 1), cell)
        scores = self.attention(cell[0], weights, barred)
        context = (scores.exp()[:, None] @ memory)[:, 0].float()
        return {"scores": scores, "next_state": torch.cat([*cell, context], dim=1)}

    def forward(
        self, mel: Tensor, symbols: Tensor, text: Tensor, mask: Tensor
    ) -> dict[str, Tensor]:
        """scores: (batch, frames, symbols), the log attention; the mel `before` and `after` the
        postnet; and `speaker` logits.
        """
        speaker, memory, given, state, weights = self.begin(mel, text, mask).values()
        cell, rows, pred = self._parts(state)[:2], [], [given[:, 0]]
        for frame in given.unbind(1):
            frame = pred[-1] if self.training and torch.rand(()) < 0.5 else frame
            step = self.attend(frame[:, None], memory, state, weights, (symbols == PAD) * -1e4)
            state, weights = step["next_state"], step["scores"].exp()
            hidden, _, context = self._parts(state)
            cell = self.decoder_cell.advance(torch.cat([hidden, context], 1), cell)
            pred.append(self.projection(torch.cat([cell[0], context], 1)).float())
            rows.append(step["scores"])
        scores, before = torch.stack(rows, 1), torch.stack(pred[1:], 1) * mask
        return {
            "scores": scores,
            "before": before,
            "after": before + self.postnet(before).float(),
            "speaker": self.voice_head(self.classifier(speaker)).float(),
        }
