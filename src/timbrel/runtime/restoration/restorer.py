"""Damaged speech in, restored speech out, at any rate and with any number of channels."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from timbrel.audio.buffer import Audio, as_float
from timbrel.audio.limits import check_layout
from timbrel.audio.resample import Resampler, longest_delay
from timbrel.audio.source import Source
from timbrel.bundle import open_bundle
from timbrel.dsp.melspec import HOP
from timbrel.errors import TimbrelError
from timbrel.files import PathLike
from timbrel.runtime.engine.session import Session
from timbrel.runtime.engine.workers import Device, Workers, serial_blas
from timbrel.runtime.restoration.remaster import EDGE, Remaster

PIECE_S = 11  # the seconds of mono audio worked on at once, which bound the memory


class Restorer:
    """Restores speech, by a `strength` from 0 (untouched) to 1.

    One restorer may serve several threads at once.
    """

    def __init__(
        self,
        model: PathLike = "restorer",
        threads: int | None = None,
        strength: float = 1.0,
        device: Device = "cpu",
    ) -> None:
        if not 0 <= strength <= 1:
            raise TimbrelError(f"the strength must be from 0 to 1, not {strength}")
        self.bundle, self.strength = open_bundle(model, "restorer"), float(strength)
        self.rate = self.bundle.convention().rate  # the one that it works at
        self.workers = Workers(threads)
        self.analysis = Session(self.bundle, device=device, threads=self.workers.count)
        self.vocoder = Session(self.bundle.vocoder(), device=device)

    def output_rate(self, rate: int) -> int:
        return max(rate, self.rate)

    def stream(self, rate: int, channels: int = 1) -> "RestorerStream":
        return RestorerStream(self, rate, channels, live=True)

    def blocks(self, source: Source, live: bool = False) -> Iterator[np.ndarray]:
        """Yield the restored audio as (channels, samples) blocks, at `output_rate`.

        Unless the source is `live`, it is gathered into long pieces, which are faster.
        """
        stream = RestorerStream(self, source.rate, source.channels, live)
        held = np.zeros((source.channels, 0), np.float32)
        for block in source.blocks():
            held = np.concatenate([held, block], axis=1)
            while held.shape[1] > (0 if live else stream.piece):
                yield stream.advance(held[:, : stream.piece])
                held = held[:, stream.piece :]
        yield stream.advance(held, last=True)

    def __call__(self, audio: Audio) -> Audio:
        return Audio.of_blocks(self.blocks(audio), self.output_rate(audio.rate), audio.details)


class RestorerStream:
    """Push samples as they come; the result is that of the whole recording at once.

    `rate` is the output's, and `latency` how many seconds the output can trail the input.
    """

    def __init__(self, restorer: Restorer, rate: int, channels: int, live: bool) -> None:
        check_layout(rate, channels)
        self._input_rate, self._channels = rate, channels
        self.rate, self._own_rate = restorer.output_rate(rate), restorer.rate
        self.piece = PIECE_S * min(rate, 2 * restorer.rate) // channels
        self._down = Resampler(rate, restorer.rate, channels)
        self._remaster = Remaster(
            restorer.analysis, restorer.vocoder, restorer.workers, restorer.strength, live
        )
        self._treble = _Treble(restorer.rate, rate, channels) if rate > restorer.rate else None
        self._last = np.zeros((channels, 0), np.float32)
        self._taken = self._given = 0
        self._finished = False

    @property
    def latency(self) -> float:
        own = self._own_rate
        resampling = longest_delay(self._input_rate, own) + longest_delay(own, self.rate)
        return (self._remaster.lag + HOP) / own + resampling

    def push(self, block: ArrayLike) -> np.ndarray:
        """(samples,) for one channel, else (channels, samples); returns what is ready, likewise."""
        planes = np.atleast_2d(as_float(block))
        if planes.ndim != 2 or len(planes) != self._channels:
            raise TimbrelError(f"a block must be ({self._channels}, samples), not {planes.shape}")
        pieces = np.array_split(planes, 1 + planes.shape[1] // self.piece, axis=1)
        return self._shaped(np.concatenate([self.advance(piece) for piece in pieces], axis=1))

    def flush(self) -> np.ndarray:
        """End the stream, and return the samples that are left."""
        return self._shaped(self.advance(self._last[:, :0], last=True))

    def _shaped(self, planes: np.ndarray) -> np.ndarray:
        return planes[0] if self._channels == 1 else planes

    def advance(self, block: np.ndarray, last: bool = False) -> np.ndarray:
        """Push checked (channels, samples). With `last`, end the stream."""
        if self._finished:
            raise TimbrelError("the stream has been flushed; start a new one")
        self._finished = last
        self._taken += block.shape[1]
        tail = EDGE * self._input_rate // self._own_rate
        self._last = np.concatenate([self._last, block[:, -tail - 1 :]], axis=1)[:, -tail - 1 :]
        if last and self._taken:  # mirrored, since a sudden stop would be taken for a dropout
            mirrored = np.pad(self._last, ((0, 0), (0, tail)), "reflect")[:, -tail:]
            block = np.concatenate([block, mirrored], axis=1)
        narrow = self._down.push(block, last)
        with serial_blas():
            restored = self._remaster.push(narrow, last)
        samples = self._treble.add(block, narrow, restored, last) if self._treble else restored[:-1]
        samples = samples[:, : round(self._taken * self.rate / self._input_rate) - self._given]
        self._given += samples.shape[1]
        return samples


class _Queue:
    def __init__(self, channels: int) -> None:
        self._held = np.zeros((channels, 0), np.float32)

    def exchange(self, block: np.ndarray, count: int) -> np.ndarray:
        """Add `block` at the back, and take `count` samples from the front."""
        held = np.concatenate([self._held, block], axis=1)
        self._held = held[:, count:]
        return held[:, :count]


class _Treble:
    """Carries what lies above 12 kHz past the models, turned down as the bands below it were."""

    def __init__(self, own_rate: int, rate: int, channels: int) -> None:
        self._inputs, self._narrow = _Queue(channels), _Queue(channels)
        self._up = Resampler(own_rate, rate, channels + 1)

    def add(
        self, block: np.ndarray, narrow: np.ndarray, restored: np.ndarray, last: bool
    ) -> np.ndarray:
        """restored + gain * (input - its narrow band), with one resampling for both terms."""
        narrow = self._narrow.exchange(narrow, restored.shape[1])
        gain = restored[-1:]
        wide = self._up.push(np.concatenate([restored[:-1] - gain * narrow, gain]), last)
        return wide[:-1] + wide[-1:] * self._inputs.exchange(block, wide.shape[1])
