"""Speech in one voice in, the same speech in another out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from timbrel.audio.buffer import Audio
from timbrel.audio.mono import Centred
from timbrel.audio.source import Source
from timbrel.bundle import open_bundle
from timbrel.dsp.envelope import mel_of_envelope
from timbrel.dsp.level import NOMINAL, frame_levels
from timbrel.dsp.voice import with_clearer_formants, with_low_bands_of
from timbrel.errors import TimbrelError
from timbrel.files import PathLike
from timbrel.mels.storage import Header
from timbrel.runtime.hearing import PAUSE, features, hear, refiltering
from timbrel.runtime.melody import PitchRange, Transposer, voiced_octaves
from timbrel.runtime.passages import frames_of, passages
from timbrel.runtime.reference import Recording, reference_features
from timbrel.runtime.session import Session
from timbrel.runtime.stages import Chain, Frames
from timbrel.runtime.vocoder import Rendering, Vocoder
from timbrel.runtime.workers import Device, serial_blas

NOTICE = "Voice converted"
MOST_SEMITONES = 24
MOST_RISE = 1.2  # nepers by which a frame of speech may come out louder than it went in


class Converter:
    """Converts speech to one voice. One converter may serve several threads at once.

    `voice` is a name, or for AGAIN-VC any audio, files or folders. `pitch` is in semitones.
    `recogniser` is the Whisper model that Cotatron uses when it is given no text.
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
        self.rate = self._spec.rate
        self._session = Session(self.bundle, device=device)
        self._vocoder = Vocoder(threads=threads, device=device)
        self._ears = self._vocoder.session if network["source_filter"] else None
        voices = [voice] if isinstance(voice, str) or not isinstance(voice, Sequence) else [*voice]
        if not voices:
            raise TimbrelError("no voice was given")
        self._transcribed, target = None, None
        if network["kind"] == "cotatron":
            from timbrel.runtime.transcribed import Transcribed  # its dictionary is slow to load

            self._transcribed = Transcribed(self.bundle, voices, recogniser, device)
            self.voice, target = self._transcribed.voice, self._transcribed.pitch_range
        else:
            heard = reference_features(voices, self._spec, self._ears)
            self.voice = {"reference": self._session.padded(heard)}
            target = PitchRange.of(voiced_octaves(heard)) if self._ears else None
        self._target = None if keep_pitch else target

    @property
    def reads_text(self) -> bool:
        return self._transcribed is not None

    def check_text(self, text: str | None) -> None:
        if text is not None and not self.reads_text:
            raise TimbrelError("this model takes no text; only Cotatron does")

    def blocks(self, source: Source, text: str | None = None) -> Iterator[np.ndarray]:
        """Yield the converted speech as (samples,) blocks, at `rate`."""
        self.check_text(text)
        reading = self._transcribed.reading(text) if self._transcribed else None
        header, render = Header(convention=self._spec), self._renderer()
        transposer = Transposer(self._target, self._semitones)
        for passage, level, last in passages(frames_of(Centred(source), header)):
            with serial_blas():
                heard = hear(passage["envelope"], self._ears)
                inputs = {"features": features(heard, level), **self.voice}
                if reading:
                    inputs |= reading.follow(inputs["features"], passage, level, last)
                if self._ears:
                    heard["pitch"] = transposer(heard["pitch"], inputs["features"])
                    inputs["features"] = features(heard, level)
                made = self._finished(self._session.run_frames(inputs)["envelope"])
                heard["wanted"] = _as_loud(made, heard["envelope"], level)
                samples = render(heard, header.samples if last else None)
            yield samples

    def _finished(self, made: np.ndarray) -> np.ndarray:
        """Give an envelope back some of what prediction averages away."""
        if not self._ears:
            return made
        made = with_clearer_formants(made)
        return made if self.reads_text else with_low_bands_of(self.voice["reference"], made)

    def _renderer(self) -> Callable[[Frames, int | None], np.ndarray]:
        if self._ears:
            return Rendering(Chain(*refiltering(self._vocoder.workers)), self._spec).advance
        stream = self._vocoder.bulk_stream(self._spec)
        return lambda made, total: stream.advance(
            mel_of_envelope(made["wanted"], self._spec), total
        )

    def __call__(self, audio: Audio, text: str | None = None) -> Audio:
        """Mono, as long and as loud as `audio`. `text`, for Cotatron, is what it says."""
        details = replace(audio.details, layout=None).noting(f"{NOTICE} by Timbrel")
        return Audio.of_blocks(self.blocks(audio, text), self.rate, details)


def _as_loud(made: np.ndarray, heard: np.ndarray, level: float) -> np.ndarray:
    """Scale the envelope made to the energy of the one heard, and keep its pauses as quiet."""
    given, own = frame_levels(heard), frame_levels(made) + level - NOMINAL
    allowed = given + np.interp(given - level, [-PAUSE - 0.5, 1 - PAUSE], [0, MOST_RISE])
    wanted = own
    for _ in range(3):
        wanted = wanted + np.log(np.exp(2 * given).sum() / np.exp(2 * wanted).sum()) / 2
        wanted = np.minimum(wanted, allowed)
    return made + (wanted - frame_levels(made)).astype(np.float32)[:, None]
