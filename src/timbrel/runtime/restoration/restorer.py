"""Damaged speech in, restored speech out, at any rate and with any number of channels."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from timbrel.audio.buffer import Audio, as_audio, as_float
from timbrel.audio.limits import check_layout
from timbrel.audio.source import Source
from timbrel.bundle import open_bundle
from timbrel.errors import TimbrelError
from timbrel.files import PathLike
from timbrel.ranges import Range, joined
from timbrel.runtime.diagnostics.channels import track_of
from timbrel.runtime.diagnostics.diagnosis import Channels, Diagnosis
from timbrel.runtime.diagnostics.inspection import inspect, shipped_classifier
from timbrel.runtime.engine.session import Session
from timbrel.runtime.engine.workers import Device, Workers, serial_blas
from timbrel.runtime.restoration.guides import Diagnosed, Estimating, Guide
from timbrel.runtime.restoration.options import Options, checked_repairs
from timbrel.runtime.restoration.repairs import Repairs
from timbrel.runtime.restoration.track import Networks, TrackStream

PIECE_S = 11  # the seconds of mono audio worked on at once, which bound the memory
ONE_PLACE_S, LEAST_PLACE_S = 0.3, 0.05  # the longest gap within a place made anew, and its least


class Restorer:
    """Restores speech, by a `strength` from 0 (untouched) to 1, and keeps music.

    With `isolate` it keeps only speech. With `conservative` it only takes away. With `fix` it makes
    only those repairs. `rate` is the output's. One restorer may serve several threads at once.
    """

    def __init__(
        self,
        model: PathLike = "restorer",
        threads: int | None = None,
        strength: float = 1.0,
        device: Device = "cpu",
        *,
        isolate: bool = False,
        conservative: bool = False,
        fix: Iterable[str] | str | None = None,
        rate: int | None = None,
    ) -> None:
        repairs = None if fix is None else checked_repairs(fix)
        self.options = Options(float(strength), isolate, conservative, repairs, rate)
        self.bundle, workers = open_bundle(model, "restorer"), Workers(threads)
        self.networks = Networks(
            Session(self.bundle, device=device, threads=workers.count),
            Session(self.bundle.vocoder(), device=device),
            workers,
        )

    def output_rate(self, rate: int) -> int:
        return int(self.options.rate or max(rate, 0 if self.options.fix else self.networks.rate))

    def stream(
        self, rate: int, channels: int = 1, diagnosis: Diagnosis | None = None
    ) -> "RestorerStream":
        """With a recording's `diagnosis` it gives that recording's result; else it estimates."""
        return RestorerStream(self, rate, channels, diagnosis, live=True)

    def stream_for(self, source: Source, diagnosis: Diagnosis | None) -> "RestorerStream":
        """A source with no diagnosis is live. Any other goes in long pieces, which are faster."""
        return RestorerStream(self, source.rate, source.channels, diagnosis, diagnosis is None)

    def __call__(self, audio: Audio | PathLike, diagnosis: Diagnosis | None = None) -> Audio:
        audio = as_audio(audio)
        blocks = self.stream_for(audio, diagnosis or inspect(audio)).blocks(audio)
        return Audio.of_blocks(blocks, self.output_rate(audio.rate), audio.details)


class RestorerStream:
    """Push samples as they come. The result does not depend on the blocks' sizes.

    `rate` is the output's, and `latency` how many seconds the output can trail the input.
    """

    def __init__(
        self, restorer: Restorer, rate: int, channels: int, diagnosis: Diagnosis | None, live: bool
    ) -> None:
        rate = check_layout(rate, channels)
        options, self._channels = restorer.options, channels
        self.rate, own = restorer.output_rate(rate), restorer.networks.rate
        self.piece = PIECE_S * rate * 2 * own // max(rate, self.rate, 2 * own) // channels
        guides: list[Guide]
        self._repairs: list[Repairs | None]
        if diagnosis:
            if (diagnosis.rate, diagnosis.channels.count) != (rate, channels):
                raise TimbrelError("the diagnosis is of audio with another rate or other channels")
            guides = [Diagnosed(track, rate, own, options) for track in diagnosis.tracks]
            self._repairs = [Repairs(track, rate, options) for track in diagnosis.tracks]
        elif options.fix:
            raise TimbrelError("a stream that makes only some repairs needs a diagnosis")
        else:
            guides = [Estimating(shipped_classifier(), rate, channels, options)]
            self._repairs = [None]
        layout = diagnosis.channels if diagnosis else Channels((tuple(range(channels)),))
        self._groups, self._flipped = layout.groups, layout.inverted * options.repairs("polarity")
        self._tracks = [
            TrackStream(restorer.networks, guide, options, (rate, self.rate), len(group), live)
            for guide, group in zip(guides, self._groups, strict=True)
        ]
        self._waiting = [np.zeros((len(group), 0), np.float32) for group in self._groups]
        self._live, self._finished = live, False

    @property
    def latency(self) -> float:
        pairs = zip(self._repairs, self._tracks, strict=True)
        return max(track.lag_s + (repairs.lag_s if repairs else 0) for repairs, track in pairs)

    def blocks(self, source: Source) -> Iterator[np.ndarray]:
        """Yield all of the restored audio as (channels, samples) blocks."""
        held = np.zeros((source.channels, 0), np.float32)
        for block in source.blocks():
            held = np.concatenate([held, block], axis=1)
            while held.shape[1] > (0 if self._live else self.piece):
                yield self.advance(held[:, : self.piece])
                held = held[:, self.piece :]
        yield self.advance(held, last=True)

    def made_anew(self) -> tuple[Range, ...]:
        """After `blocks`: the times at which speech was synthesised, on any track."""
        frames = (each for track in self._tracks for each in track.made_anew())
        return tuple((a, b) for a, b in joined(frames, ONE_PLACE_S) if b - a >= LEAST_PLACE_S)

    def push(self, block: ArrayLike) -> np.ndarray:
        """(samples,) for one channel, else (channels, samples); returns what is ready, likewise."""
        planes = np.atleast_2d(as_float(block))
        if planes.ndim != 2 or len(planes) != self._channels:
            raise TimbrelError(f"a block must be ({self._channels}, samples), not {planes.shape}")
        pieces = np.array_split(planes, 1 + planes.shape[1] // self.piece, axis=1)
        return self._shaped(np.concatenate([self.advance(piece) for piece in pieces], axis=1))

    def flush(self) -> np.ndarray:
        """End the stream, and return the samples that are left."""
        return self._shaped(self.advance(np.zeros((self._channels, 0), np.float32), last=True))

    def _shaped(self, planes: np.ndarray) -> np.ndarray:
        return planes[0] if self._channels == 1 else planes

    def advance(self, block: np.ndarray, last: bool = False) -> np.ndarray:
        """Push checked (channels, samples). With `last`, end the stream."""
        if self._finished:
            raise TimbrelError("the stream has been flushed; start a new one")
        self._finished = last
        with serial_blas:
            done = [self._restored(number, block, last) for number in range(len(self._groups))]
        count = min(samples.shape[1] for samples in done)
        self._waiting = [samples[:, count:] for samples in done]
        rows = np.concatenate([samples[:, :count] for samples in done])
        return rows[np.argsort(np.concatenate(self._groups))]

    def _restored(self, number: int, block: np.ndarray, last: bool) -> np.ndarray:
        """All of one track that has not been given yet."""
        samples, track = track_of(block, self._groups[number], self._flipped), self._tracks[number]
        if repairs := self._repairs[number]:
            samples = repairs.push(samples, last)
        *pieces, rest = np.array_split(samples, -(-samples.shape[1] // self.piece) or 1, axis=1)
        results = [*(track.push(piece, False) for piece in pieces), track.push(rest, last)]
        return np.concatenate([self._waiting[number], *results], axis=1)
