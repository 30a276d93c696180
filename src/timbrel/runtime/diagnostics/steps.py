"""Audio in steps of 85 ms, each with what the classifier finds in it."""

import numpy as np

from timbrel.audio.resample import Resampler, longest_delay
from timbrel.dsp.arrays import windows
from timbrel.dsp.framing import Framer
from timbrel.dsp.level import LevelFollower, frame_levels
from timbrel.dsp.logmel import NATIVE, TINY, averaging
from timbrel.dsp.melspec import FFT, HOP
from timbrel.dsp.stft import stft, without_dc
from timbrel.dsp.timeline import DELAYS, FRAMES, STEP_S, classifier_features
from timbrel.runtime.engine.session import Session
from timbrel.runtime.engine.stages import Frames
from timbrel.runtime.engine.workers import Workers

LEAD = (FFT - HOP) // 2  # samples of the native rate, which centre each frame on its hop


def window_size(rate: int) -> int:
    """Samples in about half a step."""
    return 2 ** round(np.log2(STEP_S / 2 * rate))


class Steps:
    """A stream from (channels, samples) to these arrays, with one of the classifier's `answer`s:

    logits: (steps, labels).
    levels: (steps, FRAMES), as `frame_levels` gives them.
    level: (steps,), the one so far, as `LevelFollower` gives it.
    windows: (steps, channels, 2, window_size), the samples at the start of each half of the step.
    """

    def __init__(self, classifier: Session, rate: int, channels: int, answer: str) -> None:
        self._rate, self._answer, self._delay = rate, answer, DELAYS[answer]
        self._down = Resampler(rate, NATIVE.rate, channels)
        self._network = classifier.stage(Workers(1), live=True)
        self._framer, self._follower = Framer(), LevelFollower()
        self._samples = np.zeros((channels, 0), np.float32)  # those of steps not yet given
        self._log_mel = np.zeros((0, NATIVE.bands), np.float32)  # less than a step's
        self._recent = self._log_mel
        self._levels = np.zeros((0, FRAMES + 1))
        self._given = self._classified = 0
        self._started = False

    @property
    def lag_s(self) -> float:
        """From the start of a step until it is given."""
        waiting = (self._delay + 1) * STEP_S + LEAD / NATIVE.rate
        return waiting + longest_delay(self._rate, NATIVE.rate)

    def _analysed(self, narrow: np.ndarray) -> np.ndarray:
        """The (frames, bands) log-mel of whole steps."""
        if narrow.shape[1] and not self._started:
            narrow, self._started = np.pad(narrow, ((0, 0), (LEAD, 0)), "edge"), True
        if (span := self._framer(narrow)) is not None:
            bands = averaging(NATIVE)(abs(without_dc(stft(span)))).mean(axis=0)
            self._log_mel = np.concatenate([self._log_mel, np.log(bands + TINY)])
        whole, self._log_mel = np.split(self._log_mel, [len(self._log_mel) // FRAMES * FRAMES])
        return whole

    def __call__(self, block: np.ndarray, last: bool = False) -> Frames:
        self._samples = np.concatenate([self._samples, block], axis=1)
        log_mel = self._analysed(self._down.push(block, last))
        if len(log_mel):
            self._recent = np.concatenate([self._recent, log_mel])[-self._delay * FRAMES :]
        if last and len(self._recent):  # the end, mirrored, lets the last steps be answered
            spare = self._delay * FRAMES
            mirrored = np.pad(self._recent, ((0, spare), (0, 0)), "reflect")[-spare:]
            log_mel = np.concatenate([log_mel, mirrored])
        if not len(log_mel):
            return {}
        own = frame_levels(log_mel)
        level = self._follower(own)
        levels = np.column_stack([own.reshape(-1, FRAMES), level[::FRAMES]])
        self._levels = np.concatenate([self._levels, levels])
        features = classifier_features(log_mel, level)
        logits = self._network({"features": features})[self._answer]
        logits = logits[max(0, self._delay - self._classified) :]
        self._classified += len(features)
        return self._with_audio(logits) if len(logits) else {}

    def _with_audio(self, logits: np.ndarray) -> Frames:
        halves = np.arange(2 * self._given, 2 * (self._given + len(logits)) + 1)
        starts = (halves * (STEP_S / 2 * self._rate)).astype(int)
        starts -= starts[0]
        every = windows(self._samples, window_size(self._rate))
        chosen = every[:, starts[:-1].clip(max=every.shape[1] - 1).reshape(-1, 2)]
        levels, self._levels = np.split(self._levels, [len(logits)])
        self._samples, self._given = self._samples[:, starts[-1] :], self._given + len(logits)
        return {
            "logits": logits,
            "levels": levels[:, :-1],
            "level": levels[:, -1],
            "windows": chosen.swapaxes(0, 1),
        }
