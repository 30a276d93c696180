"""Restoring one track: repairs, then the network and the denoiser side by side, then their mix."""

from typing import NamedTuple

import numpy as np

from timbrel.audio.resample import Resampler, longest_delay
from timbrel.dsp.melspec import HOP
from timbrel.dsp.timeline import STEP_S
from timbrel.ranges import Range
from timbrel.runtime.engine.session import Session
from timbrel.runtime.engine.workers import Workers
from timbrel.runtime.restoration.denoiser import Denoiser
from timbrel.runtime.restoration.guides import Guide
from timbrel.runtime.restoration.options import Options
from timbrel.runtime.restoration.remaster import EDGE, Remaster
from timbrel.runtime.widener import Widener


class Networks(NamedTuple):
    analysis: Session
    vocoder: Session
    workers: Workers

    @property
    def rate(self) -> int:
        return self.analysis.manifest.conventions[0].rate


class _Remade:
    """`Remaster` between resamplers: (channels, samples) -> (channels + 1, samples)."""

    def __init__(self, remaster: Remaster, rates: tuple[int, int, int], channels: int) -> None:
        given, own, wanted = rates
        self.remaster, self._tail = remaster, EDGE * given // own
        self._down, self._up = Resampler(given, own, channels), Resampler(own, wanted, channels + 1)
        self._rates, self._last = rates, np.zeros((channels, 0), np.float32)

    @property
    def lag_s(self) -> float:
        given, own, wanted = self._rates
        resampling = longest_delay(given, own) + longest_delay(own, wanted)
        return (self.remaster.lag + HOP) / own + resampling

    def push(self, block: np.ndarray, last: bool) -> np.ndarray:
        tail = self._tail
        self._last = np.concatenate([self._last, block[:, -tail - 1 :]], axis=1)[:, -tail - 1 :]
        if last and self._last.size:  # mirrored, since a sudden stop would be taken for a dropout
            mirrored = np.pad(self._last, ((0, 0), (0, tail)), "reflect")[:, -tail:]
            block = np.concatenate([block, mirrored], axis=1)
        return self._up.push(self.remaster.push(self._down.push(block, last), last), last)


class TrackStream:
    """A stream of (channels, samples), from `rate` to `output_rate`."""

    def __init__(
        self,
        networks: Networks,
        guide: Guide,
        options: Options,
        rates: tuple[int, int],
        channels: int,
        live: bool,
    ) -> None:
        self._rate, self._output_rate = rate, output_rate = rates
        self._guide, self._own_rate = guide, networks.rate
        self._remade = self._widener = None
        if not guide.settled or guide.shares[:, 1].any():
            remaster = Remaster(*networks, options, guide, live)
            self._remade = _Remade(remaster, (rate, networks.rate, output_rate), channels)
            if output_rate > networks.rate and not options.conservative:
                self._widener = Widener(output_rate, channels, networks.rate, options.strength)
        self._up = Resampler(rate, output_rate, channels)
        strength = options.strength * options.repairs("noise")
        self._denoiser = Denoiser(output_rate, channels, networks.rate, strength, guide.profile)
        self._left = 1 - options.strength  # of a sound that is left out
        self._gentle = self._treble = self._speech = np.zeros((channels, 0), np.float32)
        self._made = np.zeros((channels + 1, 0), np.float32)
        self._taken = self._given = 0

    @property
    def lag_s(self) -> float:
        gentle = self._denoiser.lag_s + longest_delay(self._rate, self._output_rate)
        speech = sum(each.lag_s for each in (self._remade, self._widener) if each)
        return max(speech, gentle, self._guide.lag_s)

    def push(self, block: np.ndarray, last: bool) -> np.ndarray:
        self._taken += block.shape[1]
        self._guide.push(block, last)
        gentle, treble = self._denoiser.push(self._up.push(block, last), last)
        self._gentle = np.concatenate([self._gentle, gentle], axis=1)
        ready = min(
            round(self._taken * self._output_rate / self._rate) - self._given, self._gentle.shape[1]
        )
        if self._remade:
            speech = self._full_band(self._remade.push(block, last), treble, last)
            self._speech = np.concatenate([self._speech, speech], axis=1)
            ready = min(ready, self._speech.shape[1])
        if not self._guide.settled:
            decided = self._guide.first_step + len(self._guide.shares) - 1
            ready = min(ready, max(0, int(decided * STEP_S * self._output_rate) - self._given))
        return self._mixed(ready)

    def made_anew(self) -> list[Range]:
        """Once a recording with a diagnosis has ended."""
        if not self._remade:
            return []
        times = self._remade.remaster.made_anew() / self._own_rate
        end_s, half_s, shares = self._taken / self._rate, HOP / self._own_rate, self._guide.shares
        used = np.interp(times / STEP_S, np.arange(len(shares)), shares[:, 1]) > 0.5
        times = times[used & (times >= 0) & (times < end_s)]
        return [(max(0, each - half_s), min(end_s, each + half_s)) for each in times.tolist()]

    def _full_band(self, made: np.ndarray, treble: np.ndarray, last: bool) -> np.ndarray:
        """The input's treble is turned down as the bands below it were, and any lack is made up."""
        made, treble = np.hstack([self._made, made]), np.hstack([self._treble, treble])
        count = min(made.shape[1], treble.shape[1])
        self._made, self._treble = made[:, count:], treble[:, count:]
        speech = made[:-1, :count] + made[-1:, :count] * treble[:, :count]
        return self._widener.push(speech, last) if self._widener else speech

    def _shares(self, count: int) -> list[np.ndarray]:
        """Those of the gentle and the network's samples; each (count,), or (1,) if it is steady."""
        per_sample, guide = 1 / (STEP_S * self._output_rate), self._guide
        start = self._given * per_sample - guide.first_step
        first = min(int(start), len(guide.shares) - 1)
        rows = guide.shares[first : int(start + count * per_sample) + 2]
        if not len(rows):  # a stream that ended within its first step
            rows = np.array([[1, 0]])
        if (rows == rows[0]).all():
            return list(rows[0, :, None].astype("f4"))
        steps = start - first + per_sample * np.arange(count)
        return [np.interp(steps, np.arange(len(rows)), each).astype("f4") for each in rows.T]

    def _mixed(self, count: int) -> np.ndarray:
        whole, self._gentle = np.split(self._gentle, [count], axis=1)
        speech, self._speech = np.split(self._speech, [count], axis=1)
        gentle, network = self._shares(count)
        self._given += count
        samples = (gentle + self._left * (1 - gentle - network)) * whole
        return samples + network * speech if self._remade else samples
