"""Moving a pitch contour into another voice's range. Pitches here are in octaves above 1 Hz."""

from collections import deque
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from timbrel.dsp.arrays import windows
from timbrel.dsp.logmel import NATIVE
from timbrel.runtime.conversion.features import MIDDLE_PITCH

SETTLED = 300  # voiced frames of a speaker, after which their shift stays as it is
LOWEST, HIGHEST = np.log2([45, 1000])
CLEAR = 0.8  # the voicing of a frame whose pitch counts
GAP = 14  # frames with no clear pitch, after which someone else may speak
LEAST_TURN = 45  # voiced frames that show a new speaker
ONSET = 20  # those after which a live phrase's shift no longer changes within a syllable
LEAST_RUN, LEAP = 3, 0.08  # frames in a row, and the most between them: a pitch in noise jumps
APART, APART_IN_SONG = 7 / 12, 15 / 12  # between the middles of two people, at the least
NOTE, NOTE_RANGE = 19, 0.9 / 12  # the frames for which a note is held, and within what range
SUNG = 0.12  # the share of the voiced frames of a song that start such a stretch


class PitchRange(NamedTuple):
    middle: float
    spread: float  # between the quartiles

    @classmethod
    def of(cls, octaves: np.ndarray) -> "PitchRange":
        low, middle, high = np.quantile(octaves, [0.25, 0.5, 0.75]).tolist()
        return cls(round(middle, 3), round(max(high - low, 0.02), 3))


def voiced_octaves(features: np.ndarray) -> np.ndarray:
    """The pitch of the clearly voiced frames of a source-filter converter's input."""
    log_pitch, voicing = features[features[:, -1] > CLEAR, -2:].T.astype(np.float64)
    return log_pitch / voicing + np.log2(MIDDLE_PITCH * NATIVE.rate)


def held_share(octaves: np.ndarray, voiced: np.ndarray) -> float:
    """Of the voiced frames, those that start a held note. Vibrato is averaged out first."""
    span = 2 * NOTE - 7
    if len(octaves) < span or voiced.sum() < LEAST_TURN:
        return 0.0
    ranges = np.ptp(windows(windows(octaves, span - NOTE + 1).mean(axis=1), NOTE), axis=1)
    return float(((ranges < NOTE_RANGE) & windows(voiced, span).all(axis=1)).sum() / voiced.sum())


def _phrases(voiced: np.ndarray) -> list[slice]:
    """They cover every frame, and meet in the middle of each gap."""
    places = np.flatnonzero(voiced)
    middles = ((places[:-1] + places[1:]) // 2)[np.diff(places) > GAP]
    return [slice(*ends) for ends in pairwise([0, *middles.tolist(), len(voiced)])]


class _Speaker:
    def __init__(self) -> None:
        self._octaves, self.middle = np.zeros(0), 0.0

    @property
    def settled(self) -> bool:
        return len(self._octaves) >= SETTLED

    def hear(self, octaves: np.ndarray) -> None:
        self._octaves = np.concatenate([self._octaves, octaves])
        self.middle = float(np.median(self._octaves))


class Transposer:
    """Moves each speaker by whole semitones, so that a melody keeps its intervals and its tuning.

    It learns their ranges as it goes. With no `target`, only `semitones` moves the pitch.
    """

    def __init__(self, target: PitchRange | None, semitones: float) -> None:
        self._target, self._shift = target, semitones / 12
        self._speakers: list[_Speaker] = []
        self._sung = False

    def __call__(self, pitch: np.ndarray, voicing: np.ndarray) -> np.ndarray:
        """(frames,) in cycles per sample -> the same."""
        octaves, voiced = np.log2(pitch * NATIVE.rate), voicing > CLEAR
        if self._target:
            octaves += np.round(12 * (self._target.middle - self._middles(octaves, voiced))) / 12
        return (2 ** (octaves + self._shift).clip(LOWEST, HIGHEST) / NATIVE.rate).astype("f4")

    def _middles(self, octaves: np.ndarray, voiced: np.ndarray) -> np.ndarray:
        """(frames,): the middle of the range of whoever speaks."""
        if not voiced.any():
            return np.full(len(octaves), self._target.middle if self._target else 0)
        self._note_singing(octaves, voiced)
        settled, turns = [each for each in self._speakers if each.settled], []
        for phrase in sorted(_phrases(voiced), key=lambda each: -voiced[each].sum()):
            heard = octaves[phrase][voiced[phrase]]
            turns.append((phrase, speaker := self._speaker_of(heard)))
            if speaker not in settled:
                speaker.hear(heard)
        middles = np.zeros(len(octaves))
        for phrase, speaker in turns:
            middles[phrase] = speaker.middle
        return middles

    def _note_singing(self, octaves: np.ndarray, voiced: np.ndarray) -> None:
        self._sung = held_share(octaves, voiced) > SUNG / (3 if self._sung else 1)

    def _known(self, octaves: np.ndarray) -> _Speaker | None:
        distances = abs(np.array([each.middle for each in self._speakers]) - np.median(octaves))
        apart = APART_IN_SONG if self._sung else APART
        if len(distances) and (len(octaves) < LEAST_TURN or distances.min() < apart):
            return self._speakers[distances.argmin()]
        return None

    def _speaker_of(self, octaves: np.ndarray) -> _Speaker:
        if not (speaker := self._known(octaves)):
            self._speakers.append(speaker := _Speaker())
        return speaker


class LiveTransposer(Transposer):
    """It cannot hear a phrase out first, so it goes by the phrase so far and the earlier ones."""

    def __init__(self, target: PitchRange | None, semitones: float) -> None:
        super().__init__(target, semitones)
        self._phrase: deque[float] = deque(maxlen=SETTLED)
        self._quiet, self._middle = 0, target.middle if target else 0.0
        self._run, self._last = 0, 0.0

    def _middles(self, octaves: np.ndarray, voiced: np.ndarray) -> np.ndarray:
        return np.array(list(map(self._follow, octaves.tolist(), voiced.tolist())))

    def _follow(self, octave: float, voiced: bool) -> float:
        self._quiet = 0 if voiced else self._quiet + 1
        self._run = voiced * (1 + self._run * (abs(octave - self._last) < LEAP))
        self._last = octave
        if self._run >= LEAST_RUN:  # then the run's first frames count too
            self._phrase.extend([octave] * (LEAST_RUN if self._run == LEAST_RUN else 1))
            if len(self._phrase) <= ONSET or self._run == LEAST_RUN:
                self._guess(np.array(self._phrase))
        elif voiced and not self._phrase:  # or the first sound would start with a jump
            self._guess(np.array([octave]))
        elif self._quiet == GAP:
            if len(self._phrase) >= ONSET:
                self._learn(np.array(self._phrase))
            self._phrase.clear()
        return self._middle

    def _guess(self, octaves: np.ndarray) -> None:
        """From the phrase so far. Past its onset, that is only as a syllable of speech starts."""
        if len(octaves) <= ONSET or held_share(octaves, np.ones(len(octaves), bool)) < SUNG / 3:
            known = self._known(octaves)
            self._middle = known.middle if known else float(np.median(octaves))

    def _learn(self, octaves: np.ndarray) -> None:
        self._note_singing(octaves, np.ones(len(octaves), bool))
        if not (speaker := self._speaker_of(octaves)).settled:
            speaker.hear(octaves)
