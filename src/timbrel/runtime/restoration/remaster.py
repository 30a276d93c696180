"""Restoration: analyse, predict the clean mel, keep what is good and synthesise the rest.

All channels share one analysis and one set of gains, which keeps the stereo image.
"""

from functools import partial

import numpy as np

from timbrel.dsp.framing import Framer
from timbrel.dsp.level import frame_levels
from timbrel.dsp.logmel import TINY, averaging, common_input, spreading
from timbrel.dsp.melspec import FFT, HOP, MelSpec
from timbrel.dsp.peaks import peak_shape
from timbrel.dsp.projection import fit
from timbrel.dsp.stft import stft, without_dc
from timbrel.runtime.engine.session import Session
from timbrel.runtime.engine.stages import Chain, Clock, Frames, Gathered, Overlapped, Stage
from timbrel.runtime.engine.workers import Workers
from timbrel.runtime.restoration import masking, sparing
from timbrel.runtime.restoration.features import band_room_tone, restorer_features, with_source
from timbrel.runtime.restoration.guides import Guide
from timbrel.runtime.restoration.options import Options
from timbrel.runtime.restoration.trust import SLIGHT, trusting
from timbrel.runtime.vocoding.synthesis import (
    DRAFT_CONTEXT,
    DRAFT_INPUTS,
    HOPS_CONTEXT,
    MARGIN,
    draft,
    hops,
)

EDGE = MARGIN * HOP + FFT // 2  # samples that are added at each end
LIVE_WAIT = 5  # frames; the most that keeps the latency under 0.6 s
MOST_GAIN = 7.0  # nepers by which a band may exceed the level of the input's frame
HEARD = 0.03  # the mean band of a frame that is no pause, at the nominal level
TOP_BANDS = slice(-9, -2)  # 9 to 11 kHz, whose gain the content above 12 kHz follows


class Remaster:
    """A stream from (channels, samples) to (channels + 1, samples), lined up with its input.

    The extra row is the gain for whatever the recording holds above 12 kHz.
    """

    def __init__(
        self,
        analysis: Session,
        vocoder: Session,
        workers: Workers,
        options: Options,
        guide: Guide,
        live: bool,
    ) -> None:
        strength = options.strength
        self._spec, self._strength = analysis.manifest.conventions[0], strength
        blended = (*DRAFT_INPUTS, "own", "target", "keep")
        finding: list[Stage] = []
        if analysis.manifest.network.get("source_filter"):
            finding = [self._for_vocoder, vocoder.stage(workers, live), _take_source]
        remaking: list[Stage] = [
            partial(_decide, spec=self._spec, strength=strength),
            self._note_anew,
            vocoder.stage(workers, live),
            Clock(),
            Overlapped(partial(_blend, spec=self._spec), blended, DRAFT_CONTEXT, workers),
        ]
        taking_away: list[Stage] = [
            Overlapped(masking.mask, masking.NEEDS, masking.CONTEXT, workers),
            partial(_masked, spec=self._spec, strength=strength),
        ]
        spare: list[Stage] = [
            sparing.Doubting(),
            Overlapped(sparing.spared, sparing.NEEDS, sparing.CONTEXT, workers),
        ]
        self._stages = Chain(
            *([Gathered(LIVE_WAIT)] if live else []),
            self._normalise,
            *finding,
            analysis.stage(workers, live),
            *(spare if guide.settled else []),
            *trusting(self._spec, workers),
            *(taking_away if options.conservative else remaking),
            Overlapped(_render, ("spectrum", "top_gain"), HOPS_CONTEXT, workers),
        )
        self.lag = self._stages.lookahead * HOP + FFT // 2  # the most samples that it trails
        self._framer, self._guide = Framer(), guide
        self._started, self._unwanted = False, MARGIN * HOP
        self._live, self._anew = live, [np.zeros(0, bool)]

    def push(self, block: np.ndarray, last: bool) -> np.ndarray:
        """The `last` block must end with `EDGE` samples that are not wanted back."""
        if block.shape[1] and not self._started:  # holding the first sample makes no step
            block = np.pad(block, ((0, 0), (EDGE, 0)), "edge")
            self._started = True
        span = self._framer(block)
        frames = {} if span is None else _analyse(span, self._spec, self._strength)
        if not (done := self._stages(frames, last)):
            return np.zeros((len(block) + 1, 0), np.float32)
        samples = done["samples"].swapaxes(0, 1).reshape(len(block) + 1, -1)
        skipped = min(self._unwanted, samples.shape[1])
        self._unwanted -= skipped
        return samples[:, skipped:]

    def made_anew(self) -> np.ndarray:
        """The samples at the middle of each frame of sound that was mostly synthesised."""
        return HOP * (np.flatnonzero(np.concatenate(self._anew)) - MARGIN)

    def _note_anew(self, frames: Frames) -> Frames:
        anew = frames.pop("anew")
        self._anew += [] if self._live else [anew]
        return frames

    def _normalise(self, frames: Frames) -> Frames:
        known = self._guide.about(frames["source"])
        features = restorer_features(frames["source"], frames.pop("peaks"), known["level"])
        return frames | known | {"features": features}

    def _for_vocoder(self, frames: Frames) -> Frames:
        features = common_input(frames["source"], self._spec)
        return frames | {"waiting": frames["features"], "features": features}


def _take_source(frames: Frames) -> Frames:
    return frames | {"features": with_source(frames.pop("waiting"), frames)}


def _analyse(span: np.ndarray, spec: MelSpec, strength: float) -> Frames:
    """own: (frames, channels, BINS). bands: their means, linear. source: the log-mel of all."""
    own = without_dc(stft(span).swapaxes(0, 1), strength)
    bands = averaging(spec)(abs(own))
    shares = _shares(bands.sum(axis=2, keepdims=True))
    return {
        "own": own,
        "bands": bands,
        "source": np.log(bands.mean(axis=1) + TINY),
        "peaks": (peak_shape(span).swapaxes(0, 1) * shares).mean(axis=1),
    }


def _shares(sizes: np.ndarray) -> np.ndarray:
    """(frames, channels, ...) -> each channel's size over their mean."""
    return (sizes + TINY) / (sizes.mean(axis=1, keepdims=True) + TINY)


def _decide(frames: Frames, spec: MelSpec, strength: float) -> Frames:
    """What each channel's bands should become, and how much of the input to keep for that."""
    source, bands = frames["source"], frames["bands"]
    ceiling = frame_levels(source).astype(np.float32)[:, None] + MOST_GAIN
    log_mel = frames["log_mel"].clip(
        np.minimum(source, frames["level"] + band_room_tone(spec)), ceiling
    )
    log_mel -= frames["keep"] * (log_mel - source).clip(-SLIGHT, SLIGHT)
    keep, restored = frames["keep"][:, None], log_mel
    if strength < 1:  # loudnesses mix, never waveforms, whose phases would comb
        left = (1 - strength) * np.exp(source / 2)
        mixed = left + strength * np.exp(log_mel / 2)
        log_mel, keep = (
            2 * np.log(mixed),
            (keep + (1 - keep) * (left / mixed)[:, None]).clip(max=1),
        )
    # What is kept stays where it was between the channels; what is made goes where the voice is.
    voice = (bands * np.exp(log_mel - source).clip(max=1)[:, None] ** 2).sum(axis=2, keepdims=True)
    placing = keep * _shares(bands) + (1 - keep) * _shares(voice)
    silent = ~bands.any(axis=2, keepdims=True)
    size = np.exp(log_mel - frames["level"])
    made = (size * (1 - keep[:, 0])).sum(axis=1)
    return {
        "anew": (made > 0.5 * size.sum(axis=1)) & (made > HEARD * spec.bands) & bands.any((1, 2)),
        "features": common_input(restored, spec),
        "own": frames["own"],
        "target": np.exp(log_mel)[:, None] * placing,
        "top_gain": np.exp(log_mel - source)[:, TOP_BANDS].clip(max=1).mean(axis=1),
        "keep": np.where(silent, 1, keep),
    }


def _masked(frames: Frames, spec: MelSpec, strength: float) -> Frames:
    gains = 1 - strength * (1 - frames["gains"])
    return {
        "spectrum": frames["own"] * spreading(spec)(gains)[:, None],
        "top_gain": gains[:, TOP_BANDS].mean(axis=1),
    }


def _blend(frames: Frames, spec: MelSpec) -> Frames:
    own, target, keep = (frames[name].swapaxes(0, 1) for name in ("own", "target", "keep"))
    spread = spreading(spec)
    blend = fit(own, target, spec) * spread(np.sqrt(keep))
    blend += fit(draft(frames), target, spec) * spread(np.sqrt(1 - keep))
    return {"spectrum": fit(blend, target, spec).swapaxes(0, 1)}


def _render(frames: Frames) -> Frames:
    gain = frames["top_gain"]
    gains = np.linspace(gain, np.roll(gain, -1), HOP, endpoint=False, axis=1, dtype=np.float32)
    samples = hops(frames["spectrum"].swapaxes(0, 1)).swapaxes(0, 1)
    return {"samples": np.concatenate([samples, gains[:, None]], axis=1)}
