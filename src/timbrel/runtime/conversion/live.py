"""Converting speech as it is spoken."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from timbrel.audio.buffer import as_float
from timbrel.audio.mono import mixed_live
from timbrel.audio.source import Source
from timbrel.bundle import VOICE, Bundle
from timbrel.dsp.framing import Framer
from timbrel.dsp.level import frame_levels
from timbrel.dsp.logmel import NATIVE, common_input, to_log_mel
from timbrel.dsp.melspec import FFT, HOP
from timbrel.dsp.resample import PromptResampler
from timbrel.dsp.stft import stft, without_dc
from timbrel.dsp.voice import with_clearer_formants
from timbrel.errors import TimbrelError
from timbrel.runtime.conversion.features import audible_voicing, features, parted
from timbrel.runtime.conversion.loudness import LiveLevel, LiveLoudness
from timbrel.runtime.conversion.pitch import CLEAR, LiveTransposer
from timbrel.runtime.conversion.refilter import drafting, refiltering, smoothed_controls
from timbrel.runtime.engine.session import Session
from timbrel.runtime.engine.stages import Beside, Chain, Frames
from timbrel.runtime.engine.workers import Device, Workers
from timbrel.runtime.vocoding.vocoder import Rendering
from timbrel.runtime.widener import widener_for

PIECE_S = 10  # a longer block is worked on in pieces, which bounds the memory


class ConverterStream:
    """Push mono samples as they come. The result does not depend on the blocks' sizes.

    `rate` is the output's, and `latency` how many seconds the output can trail the input.
    """

    def __init__(
        self,
        model: Bundle,
        reference: np.ndarray,
        transposer: LiveTransposer,
        rates: tuple[int, int],
        device: Device,
    ) -> None:
        (self._input_rate, self.rate), workers = rates, Workers(1)
        converter = Session(model, VOICE, device)
        voice = converter.run({"features": converter.padded(reference)})
        analyser = Session(model.vocoder(), device=device)
        stages = Chain(
            analyser.stage(workers, live=True),
            self._parted,
            Beside(Chain(*drafting(workers)), Chain(converter.stepped(voice), self._aimed)),
            *refiltering(workers),
        )
        self._transposer, self._level, self._loudness = transposer, LiveLevel(), LiveLoudness()
        self._framer, self._rendering = Framer(), Rendering(stages, NATIVE)
        self._down = PromptResampler(self._input_rate, NATIVE.rate)
        self._up = PromptResampler(NATIVE.rate, self.rate)
        self._widener = widener_for(NATIVE.rate, self.rate)
        self._taken = self._heard = self._given = 0  # samples at the input's, own and output rates
        lags = (each.lag_s for each in (self._down, self._up, self._widener) if each)
        self.latency = sum(lags) + (stages.lookahead * HOP + FFT // 2) / NATIVE.rate

    def blocks(self, source: Source) -> Iterator[np.ndarray]:
        """Yield all of the converted speech as (samples,) blocks."""
        yield from map(self.push, mixed_live(source))
        yield self.flush()

    def push(self, block: ArrayLike) -> np.ndarray:
        """(samples,) in, the (samples,) that are ready out."""
        if (samples := as_float(block)).ndim != 1:
            raise TimbrelError(f"a block must be mono, (samples,), not {samples.shape}")
        pieces = np.array_split(samples, 1 + len(samples) // (PIECE_S * self._input_rate))
        return np.concatenate([self._advance(piece, False) for piece in pieces])

    def flush(self) -> np.ndarray:
        """End the stream, and return the samples that are left."""
        return self._advance(np.zeros(0, np.float32), True)

    def _advance(self, block: np.ndarray, last: bool) -> np.ndarray:
        self._taken += len(block)
        samples = self._up.push(self._converted(self._down.push(block, last), last), last)
        if self._widener:
            samples = self._widener.push(samples[None], last)[0]
        samples = samples[: round(self._taken * self.rate / self._input_rate) - self._given]
        self._given += len(samples)
        return samples

    def _converted(self, samples: np.ndarray, last: bool) -> np.ndarray:
        """At the models' own rate."""
        ends = FFT // 2 * (not self._heard and len(samples) > 0), FFT // 2 * last
        self._heard += len(samples)
        frames: Frames = {}
        if (span := self._framer(np.pad(samples, ends))) is not None:
            log_mel = to_log_mel(without_dc(stft(span)))
            frames = {"features": common_input(log_mel, NATIVE), "log_mel": log_mel}
        return self._rendering.advance(frames, self._heard if last else None)

    def _parted(self, found: Frames) -> Frames:
        analysis = parted(found["log_mel"], found)
        level = self._level(analysis["level"], analysis["voicing"] > CLEAR)
        controls = smoothed_controls(analysis["controls"], analysis["pitch"])
        analysis["pitch"] = self._transposer(analysis["pitch"], audible_voicing(analysis, level))
        return {
            "features": features(analysis, level),
            "controls": controls,
            "pitch": analysis["pitch"],
            "given": frame_levels(analysis["envelope"]),
            "level": level,
        }

    def _aimed(self, frames: Frames) -> Frames:
        pred = with_clearer_formants(frames["envelope"])
        return {"target": self._loudness(pred, frames["given"], frames["level"])}
