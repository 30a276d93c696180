"""Speech in one voice in, the same speech in another out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from timbrel.audio.buffer import Audio, as_audio
from timbrel.audio.limits import check_layout
from timbrel.audio.mono import Centred
from timbrel.audio.source import Source
from timbrel.bundle import VOICE, Bundle, open_bundle
from timbrel.dsp.level import frame_levels
from timbrel.dsp.logmel import to_preset
from timbrel.dsp.voice import with_clearer_formants
from timbrel.errors import TimbrelError
from timbrel.files import PathLike
from timbrel.mels.storage import Header
from timbrel.runtime.conversion.features import audible_voicing, extract_features, features
from timbrel.runtime.conversion.loudness import as_loud
from timbrel.runtime.conversion.pitch import LiveTransposer, PitchRange, Transposer, voiced_octaves
from timbrel.runtime.conversion.reference import Recording, reference_features
from timbrel.runtime.conversion.refilter import (
    drafting,
    refiltered_controls,
    refiltering,
    smoothed_controls,
)
from timbrel.runtime.conversion.segments import frames_of, segments
from timbrel.runtime.engine.session import Session
from timbrel.runtime.engine.stages import Chain, Frames
from timbrel.runtime.engine.workers import Device, serial_blas
from timbrel.runtime.vocoding.vocoder import Rendering, Vocoder
from timbrel.runtime.widener import widened

if TYPE_CHECKING:
    from timbrel.runtime.conversion.live import ConverterStream

NOTICE = "Voice converted"
MOST_SEMITONES = 24


class Converter:
    """Converts speech to one voice. One converter may serve several threads at once.

    `voice` is a name, or for AGAIN-VC any audio, files or folders. `pitch` is in semitones.
    `recogniser` is the Whisper model that Cotatron uses when it is given no text. `rate` is the
    output's; what it has room for above the model's own band is made up.
    """

    def __init__(
        self,
        voice: Recording | Sequence[Recording],
        model: PathLike = "converter",
        pitch: float = 0,
        keep_pitch: bool = False,
        recogniser: PathLike | None = None,
        threads: int | None = None,
        device: Device = "cpu",
        *,
        rate: int | None = None,
    ) -> None:
        self.bundle = open_bundle(model, "converter")
        network = self.bundle.manifest.network
        if not abs(pitch) <= MOST_SEMITONES:
            raise TimbrelError(
                f"the pitch can move by up to {MOST_SEMITONES} semitones, not {pitch}"
            )
        if (pitch or keep_pitch) and not network["source_filter"]:
            raise TimbrelError(f"the model {self.bundle.name!r} has no control of pitch")
        self._spec, self._semitones = self.bundle.convention(), pitch
        self._device = device
        self._rate = None if rate is None else check_layout(rate, 1)
        self.rate = self._rate or self._spec.rate
        self._session = Session(self.bundle, device=device)
        self.vocoder = Vocoder(self.bundle.vocoder().folder, threads=threads, device=device)
        self._analyser = self.vocoder.session.run_frames if network["source_filter"] else None
        voices = [voice] if isinstance(voice, str) or not isinstance(voice, Sequence) else [*voice]
        if not voices:
            raise TimbrelError("no voice was given")
        self._aligner, target = None, None
        if network["kind"] == "cotatron":
            from timbrel.runtime.conversion.alignment import Aligner  # it needs an extra

            self._aligner = Aligner(self.bundle, voices, recogniser, device)
            self.voice, target = self._aligner.voice, self._aligner.pitch_range
        else:
            reference = reference_features(voices, self._spec, self._analyser, threads)
            self.voice = {"reference": self._session.padded(reference)}
            target = PitchRange.of(voiced_octaves(reference)) if self._analyser else None
        self._target = None if keep_pitch else target

    @property
    def reads_text(self) -> bool:
        return self._aligner is not None

    def check_text(self, text: str | None) -> None:
        if text is not None and not self.reads_text:
            raise TimbrelError("this model takes no text; only Cotatron does")

    def stream(self, rate: int) -> "ConverterStream":
        """For live mono speech at `rate`. That is the output's too, unless one was asked for."""
        from timbrel.runtime.conversion.live import ConverterStream  # slow to load

        model, rate = live_model(self.bundle), check_layout(rate, 1)
        transposer = LiveTransposer(self._target, self._semitones)
        rates = rate, self._rate or rate
        return ConverterStream(model, self.voice["reference"], transposer, rates, self._device)

    def blocks(self, source: Source, text: str | None = None) -> Iterator[np.ndarray]:
        """Yield the converted speech as (samples,) blocks, at `rate`."""
        self.check_text(text)
        blocks = (block[None] for block in self._converted(source, text))
        return (block[0] for block in widened(blocks, self._spec.rate, self.rate))

    def _converted(self, source: Source, text: str | None) -> Iterator[np.ndarray]:
        cursor = self._aligner.cursor(text) if self._aligner else None
        header, render = Header(convention=self._spec), self._renderer()
        transposer = Transposer(self._target, self._semitones)
        for segment, level, last in segments(frames_of(Centred(source), header)):
            with serial_blas:
                analysis = extract_features(segment["log_mel"], self._analyser)
                inputs = {"features": features(analysis, level), **self.voice}
                if cursor:
                    inputs |= cursor.follow(inputs["features"], segment, level, last)
                doubt = inputs.pop("doubt", None)
                if self._analyser:
                    analysis["controls"] = smoothed_controls(
                        analysis["controls"], analysis["pitch"]
                    )
                    analysis["pitch"] = transposer(
                        analysis["pitch"], audible_voicing(analysis, level)
                    )
                    inputs["features"] = features(analysis, level)
                pred = self._session.run_frames(inputs)["envelope"]
                pred = with_clearer_formants(pred) if self._analyser else pred
                if doubt is not None and doubt.any():
                    pred = _as_heard(pred, inputs["features"][:, : self._spec.bands], doubt)
                analysis["target"] = as_loud(pred, frame_levels(analysis["envelope"]), level)
                samples = render(analysis, header.samples if last else None)
            yield samples

    def _renderer(self) -> Callable[[Frames, int | None], np.ndarray]:
        if self._analyser:
            workers = self.vocoder.workers
            stages = refiltered_controls, *drafting(workers), *refiltering(workers)
            return Rendering(Chain(*stages), self._spec).advance
        stream = self.vocoder.bulk_stream(self._spec)
        return lambda pred, total: stream.advance(to_preset(pred["target"], self._spec), total)

    def __call__(self, audio: Audio | PathLike, text: str | None = None) -> Audio:
        """Mono, as long and as loud as `audio`. `text`, for Cotatron, is what it says."""
        audio = as_audio(audio)
        details = replace(audio.details, layout=None).noting(f"{NOTICE} by Timbrel")
        return Audio.of_blocks(self.blocks(audio, text), self.rate, details)


def live_model(bundle: Bundle) -> Bundle:
    """The model itself, or for the shipped converter the one that has learnt from it."""
    if VOICE in bundle.manifest.checksums:
        return bundle
    if bundle.checksum == open_bundle("converter").checksum:
        return open_bundle("converter-live")
    raise TimbrelError(
        f"the model {bundle.name!r} cannot work live; the shipped converter can, and so can a "
        "model from the recipe converter-live"
    )


def _as_heard(pred: np.ndarray, source: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Where the text is in doubt, the source's own envelope, in the colour of the new voice."""
    colour = np.average(pred - source, 0, np.exp(frame_levels(source))).astype(np.float32)
    return pred + doubt[: len(pred), None] * (source + colour - pred)
