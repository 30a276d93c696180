"""Faults by name, for whole recordings."""

from collections.abc import Iterator, Sequence

import numpy as np

from timbrel.audio.buffer import Audio, as_audio
from timbrel.audio.mono import measured
from timbrel.audio.source import Source, with_end
from timbrel.degradations import distortions, paper
from timbrel.degradations.chain import Fault, faults
from timbrel.dsp.framing import Sections, fade_from
from timbrel.errors import TimbrelError
from timbrel.files import PathLike

SECTION_SAMPLES = 1 << 22  # of each channel: a longer recording is damaged a section at a time
MARGIN_S, FADE_S = 2, 0.02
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


def degraded_blocks(source: Source, faults: Sequence[str] | str, seed: int) -> Iterator[np.ndarray]:
    """Yield (channels, samples) blocks."""
    names, rate = checked_faults(faults), source.rate
    if rate < LEAST_RATE or seed < 0:
        raise TimbrelError(
            f"faults need a rate of {LEAST_RATE} Hz or more, and a seed of 0 or more"
        )
    level, length = measured(source)
    table, margin, fade = _table(level), MARGIN_S * rate, int(FADE_S * rate)
    # All sections are equally long, since a fault's random choices depend on the length.
    count = -(-length // SECTION_SAMPLES)
    size = -(-length // count)
    padded_size = max(rate // 2, size + 2 * margin * (count > 1))
    sections = Sections(source.channels, size, margin)
    overhang = np.zeros((source.channels, 0), np.float32)
    for block, last in with_end(source):
        for _, given, own in sections(block, last):
            planes = np.pad(given, ((0, 0), (0, padded_size - given.shape[1])))
            for samples in planes:
                for place, name in enumerate(names):
                    samples[:] = table[name](samples, rate, np.random.default_rng([seed, place]))
            fade_from(overhang, planes[:, own.start :])
            overhang = planes[:, own.stop : own.stop + fade].copy()
            yield planes[:, own]


def degrade(audio: Audio | PathLike, faults: Sequence[str] | str, seed: int = 0) -> Audio:
    """Apply the faults in turn. The same seed gives every file and channel the same ones."""
    audio = as_audio(audio)
    return Audio.of_blocks(degraded_blocks(audio, faults, seed), audio.rate, audio.details)
