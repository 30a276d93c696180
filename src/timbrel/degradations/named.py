"""Faults by name, for whole recordings."""

from collections.abc import Sequence

import numpy as np

from timbrel.audio.buffer import Audio
from timbrel.audio.source import Source
from timbrel.degradations import distortions, paper
from timbrel.degradations.chain import Fault, faults
from timbrel.dsp.channel import active_rms
from timbrel.errors import TimbrelError

MOST_SAMPLES = 60_000_000  # of all channels together: about 20 minutes of mono at 48 kHz
LEAST_RATE = 8000
_NAMES = {"eq": "colour", "highpass": "thin", "lowpass": "muffle", "small_room": "booth"}


def _table(level: float) -> dict[str, Fault]:
    ours = {
        _NAMES.get(name, name).replace("_", "-"): fault for name, fault in faults(level).items()
    }
    return ours | {
        "horn": distortions.horn,
        "paper-band-limited": paper.band_limited,
        "paper-clipped": paper.clipped,
        "paper-quantised": paper.quantised,
        "paper-overdrive": paper.overdrive,
    }


def fault_names() -> list[str]:
    return list(_table(1))


def checked_faults(names: Sequence[str] | str) -> list[str]:
    """The names in their standard form. Commas part them too."""
    listed = (names if isinstance(names, str) else ",".join(names)).split(",")
    wanted = [name.strip().lower().replace("_", "-") for name in listed]
    if unknown := [name for name in wanted if name not in fault_names()]:
        raise TimbrelError(f"no fault {unknown[0]!r}; choose from {', '.join(fault_names())}")
    return wanted


def degrade(audio: Source, faults: Sequence[str] | str, seed: int = 0) -> Audio:
    """Apply the faults in turn. The same seed gives every file and channel the same ones."""
    names, blocks, count = checked_faults(faults), [], 0
    if audio.rate < LEAST_RATE or seed < 0:
        raise TimbrelError(
            f"faults need a rate of {LEAST_RATE} Hz or more, and a seed of 0 or more"
        )
    for block in audio.blocks():
        blocks.append(block)
        if (count := count + block.size) > MOST_SAMPLES:
            raise TimbrelError(f"too long to degrade, at over {MOST_SAMPLES:,} samples; split it")
    planes = np.concatenate(blocks, axis=1)
    length, table = planes.shape[1], _table(active_rms(planes))
    planes = np.pad(planes, ((0, 0), (0, max(0, audio.rate // 2 - length))))
    for samples in planes:
        for place, name in enumerate(names):
            samples[:] = table[name](samples, audio.rate, np.random.default_rng([seed, place]))
    return Audio(planes[:, :length], audio.rate, getattr(audio, "details", None))
