"""Cotatron's side of a conversion: a named voice, and a transcript aligned segment by segment."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from timbrel.audio.source import Source
from timbrel.bundle import ALIGNER, ATTENTION, Bundle, open_bundle
from timbrel.dsp.melspec import HOP
from timbrel.errors import TimbrelError
from timbrel.files import PathLike
from timbrel.mels.storage import Header
from timbrel.runtime.conversion.features import PAUSE, extract_features, features
from timbrel.runtime.conversion.pitch import PitchRange
from timbrel.runtime.conversion.segments import frames_of, segments
from timbrel.runtime.engine.session import Session
from timbrel.runtime.engine.stages import Frames, length
from timbrel.runtime.engine.workers import Device
from timbrel.text.alignment import best_path
from timbrel.text.pronunciation import words
from timbrel.text.recognition import recogniser
from timbrel.text.symbols import BETWEEN, SYMBOLS, Word, sequence

# By how much the path through the text may fall short of the best phone at each step, on average
# over a segment's speech and over any STRETCH steps of it.
WORST_FIT, WORST_STRETCH, STRETCH = 2.0, 3.5, 64
DOUBT = 24  # steps of perfect fit credited to each segment, since a word or two says little

WRONG_WORD, WRONG_STEP = 10.0, 2.0  # a word that falls short by the first, and the second a step


def _doubt(shortfall: np.ndarray, symbols: np.ndarray, path: np.ndarray) -> np.ndarray:
    """(steps,): 1 in each word or gap of the text where something else is said, and fading."""
    between = BETWEEN[symbols]
    units = np.cumsum(np.diff(between, prepend=True) | between)[path]
    wrong = (np.bincount(units, shortfall - WRONG_STEP) > WRONG_WORD)[units]
    return np.convolve(wrong, [0.5, 1, 1, 1, 0.5])[2:-2].clip(max=1).astype(np.float32)


class Aligner:
    def __init__(
        self, bundle: Bundle, voices: Sequence[object], whisper: PathLike | None, device: Device
    ) -> None:
        known = bundle.manifest.network["voices"]
        names = [name.casefold() for name in known]
        target = voices[0].casefold() if isinstance(voices[0], str) else None
        if len(voices) > 1 or target not in names:
            raise TimbrelError(
                f"the model {bundle.name!r} takes one voice by its name: {', '.join(known)}"
            )
        number = names.index(target)
        self.voice = {"voice": np.array(number, np.int64)}
        self.pitch_range = PitchRange(*list(known.values())[number])
        self.aligner, self.rate = Session(bundle, ALIGNER, device), bundle.convention().rate
        self.whisper = None if whisper is None else str(whisper)
        attends = ATTENTION in bundle.manifest.checksums
        self._attention = Session(bundle, ATTENTION, device) if attends else None

    def scores(self, features: np.ndarray, symbols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each step's (steps, symbols) log scores, and the (steps,) best that any phone has."""
        found = self.aligner.run({"features": features, "symbols": symbols})
        if not self._attention:
            return found["scores"], found["best"]
        rows = []
        for frame in found.pop("given"):
            step = self._attention.run(found | {"features": frame[None]})
            found |= {"state": step["next_state"], "weights": np.exp(step["scores"])}
            rows.append(step["scores"])
        return np.stack(rows), np.max(rows, axis=1)

    def cursor(self, text: str | None) -> "TranscriptCursor":
        return TranscriptCursor(self, text)


class TranscriptCursor:
    """Keeps its place in a transcript. With no `text`, Whisper transcribes each segment."""

    def __init__(self, model: Aligner, text: str | None) -> None:
        self._model, self._frames = model, 0
        self._left = None if text is None else words(text)
        if self._left == []:
            raise TimbrelError("the transcript holds no words")

    def follow(self, features: np.ndarray, segment: Frames, level: float, last: bool) -> Frames:
        """The segment's `symbols`, their (steps, symbols) `alignment`, and (frames,) `doubt`."""
        padded = self._model.aligner.padded(features)
        active = segment["level"] > level - PAUSE
        if self._left is None:
            said = self._recognised(segment) if active.any() else []
        else:
            sizes = accumulate(map(len, self._left[: len(features)]))
            said = self._left[: sum(size < len(features) for size in sizes)]
            if last and len(said) < len(self._left):
                raise self._misfit("it has more words than are said")
        symbols = sequence(said)
        scores, best = self._model.scores(padded, symbols)
        path = best_path(scores, symbols, whole=last or self._left is None)
        if path is None:
            raise self._misfit("it has more words than are said")
        shortfall = best - scores[range(len(path)), path]
        self._check(shortfall, active[:: len(padded) // len(path)])
        self._frames += length(segment)
        doubt = _doubt(shortfall, symbols, path).repeat(len(padded) // len(path))
        if self._left is not None:
            count = sum(size - 1 <= path[-1] for size in accumulate(map(len, said)))
            symbols, self._left = sequence(said[:count]), self._left[count:]
        alignment = np.eye(len(symbols), dtype=np.float32)[path]
        return {"symbols": symbols, "alignment": alignment, "doubt": doubt}

    def _recognised(self, segment: Frames) -> list[Word]:
        return words(recogniser(self._model.whisper)(segment["samples"].ravel(), self._model.rate))

    def _check(self, shortfall: np.ndarray, active: np.ndarray) -> None:
        spoken = shortfall[: len(active)][active]
        worst = np.convolve(np.r_[spoken, 0], np.ones(STRETCH) / STRETCH).max()
        if spoken.sum() / (len(spoken) + DOUBT) > WORST_FIT or worst > WORST_STRETCH:
            raise self._misfit("other words are said")

    def _misfit(self, reason: str) -> TimbrelError:
        whose = "what Whisper heard" if self._left is None else "the transcript"
        seconds = self._frames * HOP / self._model.rate
        return TimbrelError(f"{whose} does not fit the audio from {seconds:.0f} s on: {reason}")


def alignment_of(
    source: Source, text: str | None, model: PathLike, whisper: PathLike | None = None
) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Each step's time in seconds, the symbols read, and each step's place among them."""
    bundle = open_bundle(model, "converter")
    network, spec = bundle.manifest.network, bundle.convention()
    if network["kind"] != "cotatron":
        raise TimbrelError(f"the model {bundle.name!r} is no Cotatron, so it has no alignment")
    cursor = Aligner(bundle, [*network["voices"]][:1], whisper, "cpu").cursor(text)
    vocoder = Session(bundle.vocoder()).run_frames if network["source_filter"] else None
    symbols: list[str] = []
    places = []
    for segment, level, last in segments(frames_of(source, Header(convention=spec))):
        found = cursor.follow(
            features(extract_features(segment["log_mel"], vocoder), level), segment, level, last
        )
        path = (
            found["alignment"].argmax(axis=1).repeat(network["reduction_factor"])[: length(segment)]
        )
        places.append(len(symbols) + path)
        symbols += [SYMBOLS[each].lstrip("@") for each in found["symbols"]]
    path = np.concatenate(places)
    return np.arange(len(path)) * HOP / spec.rate, symbols, path
