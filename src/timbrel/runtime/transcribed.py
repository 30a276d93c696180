"""Cotatron's side of a conversion: a named voice, and a transcript aligned passage by passage."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from timbrel.audio.source import Source
from timbrel.bundle import ALIGNER, ATTENTION, Bundle, open_bundle
from timbrel.dsp.melspec import HOP
from timbrel.errors import TimbrelError
from timbrel.files import PathLike
from timbrel.mels.storage import Header
from timbrel.runtime.hearing import PAUSE, features, hear, shipped_vocoder
from timbrel.runtime.melody import PitchRange
from timbrel.runtime.passages import frames_of, passages
from timbrel.runtime.session import Session
from timbrel.runtime.stages import Frames, length
from timbrel.runtime.workers import Device
from timbrel.text.alignment import best_path
from timbrel.text.recognition import recogniser
from timbrel.text.symbols import SYMBOLS, Word, sequence, words

# By how much the path through the text may fall short of the best sound at each step, on average
# over a passage's speech and over any STRETCH steps of it.
WORST_FIT, WORST_STRETCH, STRETCH = 2.0, 3.5, 64
DOUBT = 24  # steps of perfect fit credited to each passage, since a word or two says little


class Transcribed:
    def __init__(
        self, bundle: Bundle, voices: Sequence[object], whisper: PathLike | None, device: Device
    ) -> None:
        known = bundle.manifest.network["voices"]
        names = [name.casefold() for name in known]
        wanted = voices[0].casefold() if isinstance(voices[0], str) else None
        if len(voices) > 1 or wanted not in names:
            raise TimbrelError(
                f"the model {bundle.name!r} takes one voice by its name: {', '.join(known)}"
            )
        number = names.index(wanted)
        self.voice = {"voice": np.array(number, np.int64)}
        self.pitch_range = PitchRange(*list(known.values())[number])
        self.aligner, self.rate = Session(bundle, ALIGNER, device), bundle.convention().rate
        self.whisper = None if whisper is None else str(whisper)
        attends = ATTENTION in bundle.manifest.checksums
        self._attention = Session(bundle, ATTENTION, device) if attends else None

    def scores(self, features: np.ndarray, symbols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each step's (steps, symbols) log scores, and the (steps,) best that any sound has."""
        found = self.aligner.run({"features": features, "symbols": symbols})
        if not self._attention:
            return found["scores"], found["best"]
        rows = []
        for frame in found.pop("given"):
            step = self._attention.run(found | {"features": frame[None]})
            found |= {"state": step["next_state"], "weights": np.exp(step["scores"])}
            rows.append(step["scores"])
        return np.stack(rows), np.max(rows, axis=1)

    def reading(self, text: str | None) -> "Reading":
        return Reading(self, text)


class Reading:
    """Keeps its place in one recording's transcript. With no `text`, Whisper hears each passage."""

    def __init__(self, model: Transcribed, text: str | None) -> None:
        self._model, self._frames = model, 0
        self._left = None if text is None else words(text)
        if self._left == []:
            raise TimbrelError("the transcript holds no words")

    def follow(self, features: np.ndarray, passage: Frames, level: float, last: bool) -> Frames:
        """The passage's `symbols`, and their (steps, symbols) `alignment`."""
        padded = self._model.aligner.padded(features)
        sounding = passage["level"] > level - PAUSE
        if self._left is None:
            said = self._recognised(passage) if sounding.any() else []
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
        self._check(shortfall, sounding[:: len(padded) // len(path)])
        self._frames += length(passage)
        if self._left is not None:
            count = sum(size - 1 <= path[-1] for size in accumulate(map(len, said)))
            symbols, self._left = sequence(said[:count]), self._left[count:]
        return {"symbols": symbols, "alignment": np.eye(len(symbols), dtype=np.float32)[path]}

    def _recognised(self, passage: Frames) -> list[Word]:
        return words(recogniser(self._model.whisper)(passage["samples"].ravel(), self._model.rate))

    def _check(self, shortfall: np.ndarray, sounding: np.ndarray) -> None:
        spoken = shortfall[: len(sounding)][sounding]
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
    reading = Transcribed(bundle, [*network["voices"]][:1], whisper, "cpu").reading(text)
    ears = shipped_vocoder() if network["source_filter"] else None
    symbols: list[str] = []
    places = []
    for passage, level, last in passages(frames_of(source, Header(convention=spec))):
        found = reading.follow(
            features(hear(passage["envelope"], ears), level), passage, level, last
        )
        path = found["alignment"].argmax(axis=1).repeat(network["fold"])[: length(passage)]
        places.append(len(symbols) + path)
        symbols += [SYMBOLS[each].lstrip("@") for each in found["symbols"]]
    path = np.concatenate(places)
    return np.arange(len(path)) * HOP / spec.rate, symbols, path
