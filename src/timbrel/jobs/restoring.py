"""The jobs that take faults out of speech, or put them in."""

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from timbrel.audio.source import Source
from timbrel.audio.spool import Derived, at_rate, beside, between, spooled
from timbrel.audio.write import save
from timbrel.bundle import open_bundle
from timbrel.dsp.timeline import STEP_S
from timbrel.errors import TimbrelError
from timbrel.jobs.io import PIPE, JobIO
from timbrel.jobs.job import Job, absolute
from timbrel.jobs.restoration_log import described, log_text
from timbrel.ranges import Range, as_labels, with_ranges_of, without
from timbrel.runtime.diagnostics.diagnosis import Diagnosis
from timbrel.runtime.diagnostics.inspection import inspect, shipped_classifier
from timbrel.runtime.restoration.account import account, clock
from timbrel.runtime.restoration.options import Options
from timbrel.runtime.restoration.restorer import Restorer

CONTEXT_S = 36  # around a preview, in which its noise, level and kinds of sound are measured
GRID_S = 3 * STEP_S  # a preview's frames fall where the whole file's do
_LOGGED = ("bits", "skip", "preview", "track", "salvage")


@dataclass(frozen=True, kw_only=True)
class Restore(Job):
    verb = "Restored"
    options: Options = field(default_factory=Options)
    skip: tuple[Range, ...] = ()
    preview: Range | None = None
    removed_alone: bool = False  # whether the removed sound leaves out what the finish did

    def _restorer(self) -> Restorer:
        return self.load(Restorer, "restorer", **asdict(self.options))

    def settings(self) -> object:
        analysis, vocoder, _ = self._restorer().networks
        sessions = analysis, vocoder, shipped_classifier()
        return [each.manifest.checksums for each in sessions], self.options, self.skip, self.preview

    def run(self, io: JobIO) -> None:
        live = io.live and not (self.options.fix or self.skip or self.preview)
        with io.audio(once=live) as recording, io.scratch() as scratch:
            (start_s, end_s), details = self.preview or (0, np.inf), recording.details
            source: Source = recording
            first_s, diagnosis = 0.0, None
            with io.untracked():
                if self.preview:
                    first_s = max(0, start_s - CONTEXT_S) // GRID_S * GRID_S
                    source = _excerpt(recording, first_s, self.preview, scratch)
                    details = details.from_second(start_s)
                if not live:
                    diagnosis = inspect(source)
                    io.diagnosis = diagnosis.later_by(first_s)
                    io.notes += account(io.diagnosis, self.options)
            stream = self._restorer().stream_for(source, diagnosis)
            rate, kept = stream.rate, tuple((a - start_s, b - start_s) for a, b in self.skip)
            wanted = round((start_s - first_s) * rate), (end_s - first_s) * rate
            given = Derived(
                rate, source.channels, lambda: between(at_rate(source, rate).blocks(), *wanted)
            )
            blocks = between(stream.blocks(source), *wanted)
            if self.skip:
                if not self.preview and diagnosis and self.skip[-1][0] >= diagnosis.seconds:
                    raise TimbrelError(
                        f"--skip starts after the end, at {clock(diagnosis.seconds)}"
                    )
                blocks = (
                    with_ranges_of(original, block, kept, first, rate)
                    for first, block, original in beside(blocks, given)
                )
                places = " and ".join(
                    f"{clock(a)} to {'the end' if b == np.inf else clock(b)}" for a, b in self.skip
                )
                io.notes.append(f"left as it was from {places}")

            def send_removed(plain: Source, finished: Source) -> None:
                result = plain if self.removed_alone else finished
                left = Derived(result.rate, result.channels, lambda: _less(given, result))
                own = replace(details, depth="float", tags={}, covers=(), access=io.access)
                save(
                    io.extras["removed"],
                    left,
                    own.noting(f"Left out when {io.stamp}"),
                    io.overwrite,
                )

            then = send_removed if "removed" in io.extras else None
            io.send_audio(blocks, rate, source.channels, details, kept, not self.preview, then)
            if io.diagnosis and io.extras:
                anew = [(first_s + a, first_s + b) for a, b in stream.made_anew()]
                self._record(
                    io, io.diagnosis, without(anew, [*self.skip, (0, start_s), (end_s, np.inf)])
                )

    def _record(self, io: JobIO, diagnosis: Diagnosis, made_anew: tuple[Range, ...]) -> None:
        if "labels" in io.extras:
            io.send_text("labels", as_labels(made_anew, "made anew"))
        if "log" in io.extras and io.file_read:
            files = {"input": described(io.file_read.path, io.source.name)}
            if io.output != PIPE:
                files["output"] = described(io.output, io.output.name)
            own = self._restorer().bundle
            models = {
                "restorer": own,
                "vocoder": own.vocoder(),
                "classifier": open_bundle("classifier"),
            }
            settings = asdict(self.options) | asdict(self.finish)
            settings |= {name: getattr(self, name) for name in _LOGGED}
            io.send_text("log", log_text(files, models, settings, diagnosis, made_anew, io.notes))


def _excerpt(source: Source, first_s: float, wanted: Range, scratch: IO[bytes]) -> Source:
    """From `first_s` until well after the range."""
    span = round(first_s * source.rate), (wanted[1] + CONTEXT_S) * source.rate
    excerpt = spooled(scratch, between(source.blocks(), *span), source.rate, source.channels)
    if scratch.tell() / 4 / source.channels <= round((wanted[0] - first_s) * source.rate):
        raise TimbrelError(f"--preview starts at {clock(wanted[0])}, after the end")
    return excerpt


def _less(given: Source, result: Source) -> Iterator[np.ndarray]:
    pairs = beside(result.blocks(), at_rate(given, result.rate))
    return (original - block for _, block, original in pairs)


@dataclass(frozen=True, kw_only=True)
class Age(Job):
    verb = "Given another recording's sound"
    like: str
    begun: int = field(default_factory=time.time_ns)  # a worker outlives a job, and files change

    def _transfer(self) -> Any:
        from timbrel.runtime.restoration.transfer import Transfer

        return self.load(Transfer, "restorer", self.begun, like=Path(self.like))

    def anywhere(self) -> Self:
        return replace(super().anywhere(), like=absolute(self.like))

    def references(self) -> list[Path]:
        return [Path(self.like)]

    def settings(self) -> object:
        transfer = self._transfer()
        return [each.round(2).tolist() for each in (*transfer.channel, transfer.treble_gain)]

    def run(self, io: JobIO) -> None:
        with io.audio() as source:
            aged = self._transfer().blocks(source)
            io.send_audio(aged, source.rate, source.channels, source.details)


@dataclass(frozen=True, kw_only=True)
class Degrade(Job):
    verb = "Degraded"
    faults: tuple[str, ...]
    seed: int = 0

    def settings(self) -> object:
        from timbrel.degradations.named import checked_faults

        return checked_faults(self.faults), self.seed

    def run(self, io: JobIO) -> None:
        from timbrel.degradations.named import degraded_blocks

        with io.audio() as source:
            damaged = degraded_blocks(source, self.faults, self.seed)
            io.send_audio(damaged, source.rate, source.channels, source.details)
