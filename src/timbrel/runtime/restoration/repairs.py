"""Mending the clipping, clicks, hum and whistles of a diagnosis, at the recording's own rate."""

import numpy as np

from timbrel.dsp.framing import Section, Sections, fade_from
from timbrel.dsp.repair.clicks import find_clicks, interpolate
from timbrel.dsp.repair.clipping import flat_tops
from timbrel.dsp.repair.declipping import declipped, no_louder
from timbrel.dsp.repair.tones import tones_in
from timbrel.runtime.diagnostics.diagnosis import SECTION_S, Span, Track
from timbrel.runtime.restoration.options import Options

MARGIN_S, FADE_S = 1.5, 0.05


def left_clipped(track: Track, options: Options) -> list[Span]:
    """Music is often clipped on purpose, so it is mended only when that is asked for by name."""
    return [] if options.fix else [s for s in track.timeline if s.kind == "music" and not s.speech]


class Repairs:
    """A stream of (channels, samples). It holds nothing back where there is nothing to repair."""

    def __init__(self, track: Track, rate: int, options: Options) -> None:
        self._rate, self._strength = rate, np.float32(options.strength)
        self._lines = [
            [line for line in own if options.repairs("hum" if line.harmonics else "whistle")]
            for own in track.lines
        ]
        self._least_click = track.least_click if track.clicks and options.repairs("clicks") else 0
        self._declips = bool(track.clipped) and options.repairs("clipping")
        self._left = left_clipped(track, options)
        self._holds_level = options.conservative and not options.fix
        self._idle = not (self._declips or self._least_click or any(self._lines))
        self._sections = Sections(len(track.channels), SECTION_S * rate, int(MARGIN_S * rate))
        self._overhang: np.ndarray | None = None  # the last section's tones, past its end
        self.lag_s = 0 if self._idle else self._sections.lag / rate

    def push(self, block: np.ndarray, last: bool) -> np.ndarray:
        if self._idle:
            return block
        return np.concatenate([block[:, :0], *map(self._repaired, self._sections(block, last))], 1)

    def _declip(self, channel: np.ndarray, start: int) -> None:
        flat = flat_tops(channel)
        for span in self._left:
            first, stop = (max(0, round(s * self._rate) - start) for s in (span.start, span.end))
            flat[first:stop] = False
        mended = declipped(channel, flat, self._rate, start)
        channel[:] = no_louder(mended, channel, self._rate) if self._holds_level else mended

    def _repaired(self, section: Section) -> np.ndarray:
        given, own = section.padded, section.own
        samples = given.copy()
        for channel in samples if self._declips else ():
            self._declip(channel, section.start - own.start)
        for channel in samples if self._least_click else ():
            for click in find_clicks(channel, self._rate, self._least_click):
                interpolate(channel, self._rate, click)
        tones = np.zeros_like(samples)
        if lines := self._lines[
            min(section.start // (SECTION_S * self._rate), len(self._lines) - 1)
        ]:
            tones[:] = [tones_in(channel, self._rate, lines) for channel in samples]
        fade = int(FADE_S * self._rate)
        if self._overhang is not None:  # two sections may not hold the same lines
            fade_from(self._overhang, tones[:, own.start :])
        self._overhang = tones[:, own.stop : own.stop + fade]
        return (given + self._strength * (samples - tones - given))[:, own]
