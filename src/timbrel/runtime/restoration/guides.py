"""What steers a track's restoration: a diagnosis, or in a live stream, estimates as it goes.

A guide says, for each step, how much of the output is the gently cleaned input, and how much the
network's. The two sum to 1, except where `isolate` leaves out a sound.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from timbrel.dsp.level import LevelFollower, frame_levels
from timbrel.dsp.melspec import HOP
from timbrel.dsp.timeline import STEP_S
from timbrel.runtime.diagnostics import timeline
from timbrel.runtime.diagnostics.channels import ChannelStatistics
from timbrel.runtime.diagnostics.diagnosis import Span, Track
from timbrel.runtime.diagnostics.inspection import is_pause
from timbrel.runtime.diagnostics.spectra import Spectra
from timbrel.runtime.diagnostics.steps import Steps
from timbrel.runtime.engine.session import Session
from timbrel.runtime.engine.stages import Frames
from timbrel.runtime.restoration.denoiser import PERIOD_S, Profile
from timbrel.runtime.restoration.options import Options

GENTLE, NETWORK, NEITHER = (1, 0), (0, 1), (0, 0)
FADE = np.array([0.25, 0.5, 0.25])  # over steps


class Guide(Protocol):
    shares: np.ndarray  # (steps, 2), each at the start of its step
    first_step: int  # of those
    lag_s: float
    settled: bool  # whether `shares` is whole

    def about(self, log_mel: np.ndarray) -> Frames:
        """For the input's next frames: the speech's `level`, and once settled, their `doubt`."""

    def push(self, block: np.ndarray, last: bool) -> None: ...

    def profile(self, period: int) -> Profile: ...


def shares_of(span: Span, isolate: bool) -> tuple[int, int]:
    if span.kind in ("speech", "silence"):
        return NETWORK
    if isolate and span.kind in ("music", "singing", "other"):
        return NETWORK if span.speech else NEITHER
    return GENTLE


def _per_step(spans: Sequence[Span], steps: int, isolate: bool) -> np.ndarray:
    starts = np.array([span.start for span in spans])
    places = starts.searchsorted(STEP_S * (np.arange(steps) + 0.5)) - 1
    return np.array([shares_of(span, isolate) for span in spans], np.float32)[places]


class Diagnosed:
    first_step, lag_s, settled = 0, 0.0, True

    def __init__(self, track: Track, rate: int, own_rate: int, options: Options) -> None:
        self._frame_s = HOP / own_rate  # the network's
        self._levels, self._frames = track.levels, 0
        self._profile = Profile(track.noise, rate / 2, float(np.median(track.levels)))
        shares = _per_step(track.timeline, len(track.levels) + 2, options.isolate)
        if options.fix or track.speech_db is None:  # the network could take noise for speech
            shares = shares.sum(axis=1, keepdims=True) * GENTLE
        padded = np.pad(shares, ((1, 1), (0, 0)), "edge")
        self.shares = np.transpose([np.convolve(each, FADE, "valid") for each in padded.T])
        self._doubts = track.doubts & (not options.isolate)

    def push(self, block: np.ndarray, last: bool) -> None:
        """There is nothing more to learn."""

    def profile(self, period: int) -> Profile:
        return self._profile

    def about(self, log_mel: np.ndarray) -> Frames:
        steps = ((self._frames + np.arange(len(log_mel))) * self._frame_s / STEP_S).astype(int)
        steps, self._frames = steps.clip(max=len(self._levels) - 1), self._frames + len(log_mel)
        return {"level": self._levels[steps, None], "doubt": self._doubts[steps]}


class Estimating:
    """Each estimate depends on the audio alone, and not on how that is cut into blocks."""

    def __init__(self, classifier: Session, rate: int, channels: int, options: Options) -> None:
        self._rate, self._isolate, self.settled = rate, options.isolate, False
        self._steps, self._evidence = (
            Steps(classifier, rate, channels, "prompt"),
            timeline.Evidence(),
        )
        self._latch, self._spectra = timeline.Latch(), Spectra(rate, channels)
        self._channels = ChannelStatistics(channels) if channels > 1 else None
        nothing = Profile(np.zeros((channels, 2)), rate / 2, 0)
        self._profiles, self._next_period = {0: nothing, 1: nothing}, 2
        self.shares, self.first_step = np.zeros((0, 2), np.float32), 0
        self._level = LevelFollower()
        self.lag_s = self._steps.lag_s + STEP_S

    def about(self, log_mel: np.ndarray) -> Frames:
        return {"level": self._level(frame_levels(log_mel))}

    def push(self, block: np.ndarray, last: bool) -> None:
        self.settled = last
        if not (steps := self._steps(block, last)):
            return
        leads = self._evidence(steps["logits"] + timeline.LIVE_BIASES)
        spans = timeline.spans_of(self._latch(leads), 0, 0)
        shares = _per_step(spans, len(steps["logits"]), self._isolate)
        paused, done = is_pause(steps["logits"]), self.first_step + len(self.shares)
        for place, frames in enumerate(steps["windows"]):
            self._spectra.add(frames[None], paused[place, None])
            if self._channels:  # separate sounds cannot share the network's analysis
                self._channels.add(frames)
                if len(self._channels.channels().groups) > 1 and shares[place].any():
                    shares[place] = GENTLE
            # A period's profile is made over a period ahead, so that it is ready in time.
            if (done + place + 1) * STEP_S > (self._next_period - 1.2) * PERIOD_S:
                level = float(steps["level"][place])
                self._profiles[self._next_period] = Profile(
                    self._spectra.noise(), self._rate / 2, level
                )
                self._next_period += 1
        spent = max(0, len(self.shares) - 64)
        self.shares = np.concatenate([self.shares[spent:], shares])
        self.first_step += spent

    def profile(self, period: int) -> Profile:
        period = min(period, self._next_period - 1)
        self._profiles.pop(period - 1, None)
        return self._profiles[period]
