"""Mel in, samples out."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from timbrel.audio.buffer import Audio
from timbrel.audio.source import Details
from timbrel.bundle import open_bundle
from timbrel.dsp.conventions import Preset
from timbrel.dsp.logmel import common_input, from_preset, to_preset
from timbrel.dsp.melspec import MelSpec
from timbrel.errors import TimbrelError
from timbrel.files import PathLike
from timbrel.mels.checks import as_array, as_log_mel, check_fit, check_possible
from timbrel.mels.spectrogram import Mel
from timbrel.runtime.engine.session import Session
from timbrel.runtime.engine.stages import Chain, Frames, Gathered, Stage, cut, joined, length
from timbrel.runtime.engine.workers import Device, Workers, serial_blas
from timbrel.runtime.vocoding.synthesis import MARGIN, PROJECTION_STEPS, Quality, synthesis

PUSH_FRAMES = 2048  # a whole mel is pushed in pieces, which bounds the memory in use
# A live stream gathers frames, which is faster, for as long as its latency stays within these.
LATENCY_S, LONGEST_WAIT = {"fast": 0.1, "balanced": 0.3, "best": 20}, 8
CHECKED_AT = (150, 600)  # the frames of a stream at which its fit to the convention is checked


class Vocoder:
    """Turns mels into audio. One vocoder may serve several threads at once."""

    def __init__(
        self,
        model: PathLike = "vocoder",
        quality: Quality = "balanced",
        threads: int | None = None,
        device: Device = "cpu",
    ) -> None:
        self.bundle = open_bundle(model, "vocoder")
        if quality not in PROJECTION_STEPS:
            raise TimbrelError(f"no quality {quality!r}; choose from {', '.join(PROJECTION_STEPS)}")
        self.quality, self.steps = quality, PROJECTION_STEPS[quality]
        self.workers = Workers(threads)
        self.session = Session(self.bundle, device=device)

    def stream(self, preset: Preset | None = None, *, check: bool = True) -> "VocoderStream":
        return VocoderStream(self, self.bundle.convention(preset), live=True, check=check)

    def bulk_stream(self, preset: Preset | None = None) -> "VocoderStream":
        """A stream for long blocks, which it shares among the threads."""
        return VocoderStream(self, self.bundle.convention(preset), live=False)

    def blocks(self, mel: Mel) -> Iterator[np.ndarray]:
        """Yield the audio as (samples,) blocks."""
        stream = self.bulk_stream(mel.spec)
        frames = mel.values.T
        for start in range(0, len(frames), PUSH_FRAMES):
            last = start + PUSH_FRAMES >= len(frames)
            yield stream.advance(frames[start : start + PUSH_FRAMES], mel.samples if last else None)

    def __call__(self, mel: Mel) -> Audio:
        if not isinstance(mel, Mel):
            raise TimbrelError("a bare array does not say its convention; use Mel(array, preset)")
        return Audio.of_blocks(self.blocks(mel), mel.spec.rate, Details())


class Rendering:
    """Runs stages that end with `samples`, and lines those up with the frames that went in.

    `early` is how many samples before its frame's centre each hop starts.
    """

    def __init__(self, stages: Chain, spec: MelSpec, early: int = 0) -> None:
        self._stages = stages
        # The index in the audio of the next sample that the stages will give.
        self._next = spec.centre - early - MARGIN * spec.hop
        self._last: Frames = {}
        self._finished = False

    def advance(self, frames: Frames, total: int | None = None) -> np.ndarray:
        """The (samples,) that are ready. With `total`, end the stream at that many."""
        if self._finished:
            raise TimbrelError("the stream has been flushed; start a new one")
        self._finished = total is not None
        before = {} if self._last else _repeated(cut(frames, 0, 1), MARGIN)
        self._last = _repeated(cut(frames, -1), 1) if length(frames) else self._last
        after = _repeated(self._last, MARGIN) if self._finished else {}
        with serial_blas:
            done = self._stages(joined([before, frames, after]), self._finished)
        samples = done["samples"].ravel() if done else np.zeros(0, np.float32)
        first, self._next = self._next, self._next + len(samples)
        return samples[max(0, -first) : None if total is None else total - first]


def _repeated(frames: Frames, count: int) -> Frames:
    return {name: rows.repeat(count, axis=0) for name, rows in frames.items()}


class VocoderStream:
    """Push mel frames as they come; the samples are those of the whole mel at once.

    `latency` is how many seconds the samples returned can trail the frames pushed.
    """

    def __init__(self, vocoder: Vocoder, spec: MelSpec, live: bool, check: bool = True) -> None:
        outputs, workers = vocoder.bundle.manifest.outputs, vocoder.workers
        self.spec, self.rate, self._own = spec, spec.rate, vocoder.bundle.convention()
        stages: list[Stage] = [
            self._common_input if "pitch" in outputs else self._own_input,
            vocoder.session.stage(workers, live),
            *synthesis(outputs, spec, vocoder.steps, workers),
        ]
        early = spec.hop // 2 if "samples" in outputs else 0  # such a hop is centred on its frame
        lag = spec.sample_count(Chain(*stages).lookahead) - spec.centre + early
        spare = int(LATENCY_S[vocoder.quality] * spec.rate - lag) // spec.hop
        wait = min(max(spare, 0), LONGEST_WAIT) if live else 0
        self.latency = (lag + wait * spec.hop) / spec.rate
        self._rendering, self._frames = Rendering(Chain(Gathered(wait), *stages), spec, early), 0
        self._nothing = np.zeros((0, spec.bands), np.float32)
        self._check, self._opening = check, [self._nothing.T]

    def _common_input(self, frames: Frames) -> Frames:
        log_mel = from_preset(frames["features"], self.spec)
        return {"features": common_input(log_mel, self.spec), "log_mel": log_mel}

    def _own_input(self, frames: Frames) -> Frames:
        return {"features": to_preset(from_preset(frames["features"], self.spec), self._own, True)}

    def push(self, block: ArrayLike) -> np.ndarray:
        """(bands, frames) in, the (samples,) that are ready out."""
        if not (block := as_array(block)).size:
            return self.advance(self._nothing)
        values = as_log_mel(block, self.spec)
        if self._check:
            check_possible(values, self.spec)
            self._check_opening(values)
        return self.advance(values.T)

    def _check_opening(self, values: np.ndarray) -> None:
        """The harmonics take more than a block to show a wrong convention."""
        if self._frames < CHECKED_AT[-1]:
            self._opening.append(values.copy())
            if any(self._frames < count <= self._frames + values.shape[1] for count in CHECKED_AT):
                check_fit(np.hstack(self._opening), self.spec)

    def flush(self) -> np.ndarray:
        """End the stream, and return the samples that are left."""
        return self.advance(self._nothing, max(1, self.spec.sample_count(self._frames)))

    def advance(self, frames: np.ndarray, total: int | None = None) -> np.ndarray:
        """Push checked (frames, bands). With `total`, end the stream at that many samples."""
        self._frames += len(frames)
        return self._rendering.advance({"features": frames}, total)
