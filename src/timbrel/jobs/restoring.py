"""The jobs that take faults out of speech, or put them in."""

import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from timbrel.jobs.io import JobIO
from timbrel.jobs.job import Job, absolute
from timbrel.runtime.diagnostics.inspection import inspect, shipped_classifier
from timbrel.runtime.restoration.account import account
from timbrel.runtime.restoration.options import Options
from timbrel.runtime.restoration.restorer import Restorer


@dataclass(frozen=True, kw_only=True)
class Restore(Job):
    verb = "Restored"
    options: Options = field(default_factory=Options)

    def _restorer(self) -> Restorer:
        return self.load(Restorer, "restorer", **asdict(self.options))

    def settings(self) -> object:
        analysis, vocoder, _ = self._restorer().networks
        sessions = analysis, vocoder, shipped_classifier()
        return [each.manifest.checksums for each in sessions], self.options

    def run(self, io: JobIO) -> None:
        live = io.live and not self.options.fix
        with io.audio(once=live) as source:
            restorer, diagnosis = self._restorer(), None
            if not live:
                with io.untracked():
                    diagnosis = io.diagnosis = inspect(source)
                io.notes += account(diagnosis, self.options)
            restored, rate = restorer.blocks(source, diagnosis), restorer.output_rate(source.rate)
            io.send_audio(restored, rate, source.channels, source.details)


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
