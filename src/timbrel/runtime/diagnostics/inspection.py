"""The measuring pass. It holds a few numbers for each step, and one section of the audio."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from timbrel.audio.read import AudioFile
from timbrel.audio.source import Source, with_end
from timbrel.bundle import open_bundle
from timbrel.dsp.framing import Sections
from timbrel.dsp.level import EMPHASIS, NOMINAL
from timbrel.dsp.repair.clicks import find_clicks
from timbrel.dsp.repair.clipping import flat_tops
from timbrel.dsp.repair.tones import Line, find_lines, is_mains
from timbrel.dsp.timeline import LABELS, STEP_S
from timbrel.errors import about
from timbrel.files import PathLike
from timbrel.runtime.diagnostics import timeline
from timbrel.runtime.diagnostics.channels import relate_channels, track_of
from timbrel.runtime.diagnostics.diagnosis import SECTION_S, Diagnosis, Track, decibels
from timbrel.runtime.diagnostics.spectra import Spectra
from timbrel.runtime.diagnostics.steps import Steps
from timbrel.runtime.engine.session import Session
from timbrel.runtime.engine.stages import Frames, joined
from timbrel.runtime.engine.workers import serial_blas

SPEECH = LABELS.index("speech")
HELD = [LABELS.index(label) for label in ("music", "singing", "other")]  # may hold steady notes
FAINTEST_LINE, FAINTEST_CLICK = 10**-5.5, 0.25  # against the speech's power, and its RMS
OVER_NOTES_HZ = 10000
BRIEF = [LABELS.index(label) for label in ("other", "overlap")]
DOUBTED = -1.5  # the logit from which those may be there
STANDING_OUT = 100  # times the power of the quiet steps, which no one voice in a crowd reaches
LEVEL_MEMORY = 100  # steps to either side


@cache
def shipped_classifier() -> Session:
    return Session(open_bundle("classifier", "classifier"))


def is_pause(logits: np.ndarray) -> np.ndarray:
    return logits.max(axis=1) < -1


def _speech_levels(weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """(steps,): the typical level around each, or where nobody speaks for long, over them all."""
    reach = 4 * LEVEL_MEMORY
    kernel = np.exp(-abs(np.arange(-reach, reach + 1)) / LEVEL_MEMORY)
    near_weights, near_sums = (
        np.convolve(each, kernel)[reach:-reach] + each.mean() for each in (weights, sums)
    )
    return (near_sums / near_weights - NOMINAL).astype(np.float32)


def _faults(sections: list[list[Line]], states: np.ndarray, power: float) -> list[tuple[Line, ...]]:
    """Each section's lines that are no notes: mains, or too high, or found under speech."""
    edges = (np.arange(1, len(sections)) * SECTION_S / STEP_S).astype(int)
    faults = []
    for lines, own in zip(sections, np.split(states, edges), strict=True):
        lone_under_speech = len(lines) <= 3 and own[:, SPEECH].mean() > 0.5
        if lone_under_speech or own[:, HELD].any(axis=1).mean() < 0.25:
            faults += [line.hz for line in lines]
    known = np.array(faults)

    def is_fault(line: Line) -> bool:
        unmusical = is_mains(line.hz) if line.harmonics else line.hz > OVER_NOTES_HZ
        found = unmusical or (abs(known - line.hz) < 0.003 * line.hz).any()
        return bool(found and line.power > FAINTEST_LINE * power)

    return [tuple(filter(is_fault, own)) for own in sections]


class _Survey:
    """Gathers what one track's diagnosis needs."""

    def __init__(self, classifier: Session, rate: int, channels: tuple[int, ...]) -> None:
        count = len(channels)
        self._rate, self._channels = rate, channels
        self._steps = Steps(classifier, rate, count, "hindsight")
        self._sections = Sections(count, SECTION_S * rate)
        self._evidence, self._spectra = timeline.Evidence(), Spectra(rate, count)
        self._clipped = 0  # samples
        self._rows: list[Frames] = []
        self._lines: list[list[Line]] = []
        self._clicks: list[np.ndarray] = []  # their sizes

    def push(self, block: np.ndarray, last: bool) -> None:
        if steps := self._steps(block, last):
            weights = np.exp(EMPHASIS * steps["levels"])
            row = {
                "leads": self._evidence(steps["logits"]).astype("f4"),
                "power": self._spectra.add(steps["windows"], is_pause(steps["logits"])),
                "doubts": steps["logits"][:, BRIEF].max(axis=1) > DOUBTED,
                "weights": weights.sum(axis=1),
                "sums": (weights * steps["levels"]).sum(axis=1),
            }
            self._rows.append(row)
        for _, samples, _ in self._sections(block, last):
            self._clipped += sum(int(flat_tops(each).sum()) for each in samples)
            mono = samples[0] if len(samples) == 1 else samples.mean(axis=0)
            self._lines.append(find_lines(mono, self._rate))
            clicks = find_clicks(mono, self._rate, FAINTEST_CLICK * float(mono.std()) / 2)
            self._clicks.append(np.array([click.size for click in clicks], "f4"))

    def track(self, seconds: float) -> Track:
        nothing = {"leads": -np.ones((1, 2, len(LABELS))), "power": np.zeros(1)}
        nothing |= {"doubts": np.zeros(1, bool), "weights": np.ones(1), "sums": np.zeros(1)}
        rows = joined(self._rows) or nothing
        states = timeline.decided(rows["leads"]) & (rows["power"] > 0)[:, None]
        speaks = states[:, SPEECH]
        counted = speaks if speaks.any() else ~speaks
        power, noise = float(rows["power"][counted].mean()), self._spectra.noise()
        least_click = FAINTEST_CLICK * power**0.5
        stands_out = rows["power"] > STANDING_OUT * np.quantile(rows["power"], 0.12)
        return Track(
            channels=self._channels,
            timeline=timeline.spans_of(timeline.widened(states), 0, seconds),
            speech_db=decibels(power * speaks.any()),
            noise_db=decibels(noise.mean() * self._rate / 2),
            bandwidth_hz=self._spectra.bandwidth_hz(),
            clipped=self._clipped / max(1, seconds * self._rate * len(self._channels)),
            clicks=sum(int((sizes > least_click).sum()) for sizes in self._clicks),
            least_click=least_click,
            lines=tuple(_faults(self._lines, states, power)),
            noise=noise,
            levels=_speech_levels(rows["weights"] * counted, rows["sums"] * counted),
            doubts=timeline.widened(rows["doubts"][:, None])[:, 0] & stands_out,
        )


def diagnose(source: Source, classifier: Session) -> Diagnosis:
    with serial_blas:
        channels, samples = relate_channels(source), 0
        surveys = {group: _Survey(classifier, source.rate, group) for group in channels.groups}
        for block, last in with_end(source):
            samples += block.shape[1]
            for group, survey in surveys.items():
                survey.push(track_of(block, group, channels.inverted), last)
        seconds = samples / source.rate
        tracks = tuple(survey.track(seconds) for survey in surveys.values())
    return Diagnosis(source.rate, seconds, channels, tracks)


def inspect(audio: Source | PathLike) -> Diagnosis:
    """Measure a recording's levels, faults, channels and timeline. It may be a file's name."""
    if not isinstance(audio, str | os.PathLike):
        return diagnose(audio, shipped_classifier())
    with about(audio):
        return diagnose(AudioFile(Path(audio)), shipped_classifier())
