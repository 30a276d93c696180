"""What the measuring pass finds in a recording. It configures the restorer."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from timbrel.dsp.repair.tones import Line

type Relation = Literal["mono", "same", "stereo", "separate", "dead", "inverted"]
type Kind = Literal["speech", "overlap", "whisper", "music", "singing", "other", "silence"]

SECTION_S = 12  # tones are found anew in each
OCTAVES_HZ = 62.5 * 2 ** np.arange(9)


def decibels(power: float) -> float | None:
    return float(10 * np.log10(power)) if power > 0 else None


@dataclass(frozen=True)
class Span:
    start: float  # in seconds
    end: float
    kind: Kind
    speech: bool  # whether anyone speaks in it, as they may over music

    @property
    def name(self) -> str:
        over = self.speech and self.kind in ("music", "singing", "other")
        return f"speech over {self.kind}" if over else self.kind


class Tone(NamedTuple):
    """A line over all the sections that hold it."""

    hz: float
    drift_hz: float  # from its lowest to its highest
    db: float  # against full scale
    harmonics: int  # 0 for a whistle


@dataclass(frozen=True, eq=False)
class Track:
    """Channels that carry one sound, and are restored together. Levels are RMS, in dBFS."""

    channels: tuple[int, ...]  # counted from 0
    timeline: tuple[Span, ...]
    speech_db: float | None
    noise_db: float | None
    bandwidth_hz: float
    clipped: float  # the share of the samples
    clicks: int
    least_click: float = field(repr=False)  # the size from which they were counted
    lines: tuple[tuple[Line, ...], ...] = field(repr=False)  # in each section
    noise: np.ndarray = field(repr=False)  # (channels, bins): power per Hz, up to half the rate
    levels: np.ndarray = field(repr=False)  # (steps,): the speech's, over the restorer's nominal
    doubts: np.ndarray = field(repr=False)  # (steps,) of bool: perhaps a laugh or a second talker

    @property
    def tones(self) -> list[Tone]:
        """The loudest first."""
        groups: list[list[Line]] = []
        for line in sorted(line for section in self.lines for line in section):
            near = groups and line.hz < 1.015 * groups[-1][-1].hz
            if not near or bool(line.harmonics) != bool(groups[-1][-1].harmonics):
                groups.append([])
            groups[-1].append(line)
        tones = []
        for hz, power, harmonics in (np.transpose(group) for group in groups):
            db = decibels(np.median(power)) or 0
            tones.append(Tone(float(np.median(hz)), float(np.ptp(hz)), db, int(harmonics.max())))
        return sorted(tones, key=lambda tone: -tone.db)

    def seconds_of(self) -> Counter[str]:
        """Each kind's seconds. Speech counts wherever anyone speaks."""
        seconds: Any = Counter()
        for span in self.timeline:
            for kind in {span.kind, *["speech"] * span.speech}:
                seconds[kind] += span.end - span.start
        return seconds

    def noise_spectrum(self, rate: int) -> dict[int, float | None]:
        """The dBFS in each octave, by its centre in Hz."""
        density = self.noise.mean(axis=0)
        hz = np.linspace(0, rate / 2, len(density))
        return {
            round(centre): decibels(hz[1] * density[(hz >= low) & (hz < 2 * low)].sum())
            for centre, low in zip(OCTAVES_HZ, OCTAVES_HZ / 2**0.5, strict=True)
            if low < rate / 2
        }


@dataclass(frozen=True)
class Channels:
    groups: tuple[tuple[int, ...], ...]  # each is a track's
    dead: tuple[int, ...] = ()
    inverted: tuple[int, ...] = ()
    same: bool = False

    @property
    def count(self) -> int:
        return sum(map(len, self.groups))

    @property
    def relation(self) -> Relation:
        if self.count == 1:
            return "mono"
        if self.dead or self.inverted:
            return "dead" if self.dead else "inverted"
        return "separate" if len(self.groups) > 1 else "same" if self.same else "stereo"


@dataclass(frozen=True)
class Diagnosis:
    rate: int
    seconds: float
    channels: Channels
    tracks: tuple[Track, ...]  # one, unless channels hold separate sounds

    def later_by(self, seconds: float) -> "Diagnosis":
        """An excerpt's, with the whole recording's times, for people to read."""

        def moved(track: Track) -> Track:
            spans = (
                replace(s, start=s.start + seconds, end=s.end + seconds) for s in track.timeline
            )
            return replace(track, timeline=tuple(spans))

        return replace(self, tracks=tuple(map(moved, self.tracks)))
