"""Mel conventions: every number that defines one, and the presets."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from timbrel.errors import TimbrelError

# Every convention shares these, with a periodic Hann window as long as the FFT.
FFT = 1024
HOP = 256
BINS = FFT // 2 + 1


@dataclass(frozen=True)
class MelSpec:
    """One way to turn audio into a log-mel spectrogram."""

    rate: int
    bands: int
    low_hz: float
    high_hz: float
    pad: Literal[384, 512]  # samples reflected at each end; 512 centres frame t on sample 256t
    epsilon: float = 0.0  # added to the power before the square root
    scale: Literal["slaney", "htk"] = "slaney"  # Slaney bands have unit area, HTK bands unit peak
    log: Literal["ln", "log10"] = "ln"
    floor: float = 1e-5

    @property
    def name(self) -> str:
        return next((name for name, spec in PRESETS.items() if spec == self), "custom")

    @property
    def nepers_per_unit(self) -> float:
        """The factor that turns this convention's logarithm into the natural one."""
        return 1.0 if self.log == "ln" else float(np.log(10))

    def frame_count(self, samples: int) -> int:
        return (samples + 2 * self.pad - FFT) // HOP + 1

    def sample_count(self, frames: int) -> int:
        """The length of the shortest audio that has this many frames."""
        return (frames - 1) * HOP + FFT - 2 * self.pad

    def edges_hz(self) -> np.ndarray:
        """The (bands + 2,) corners of the triangles; band i peaks at edge i + 1."""
        if self.scale == "htk":
            return np.geomspace(self.low_hz + 700, self.high_hz + 700, self.bands + 2) - 700
        step = np.log(6.4) / 27
        low, high = (
            3 * hz / 200 if hz < 1000 else 15 + np.log(hz / 1000) / step
            for hz in (self.low_hz, self.high_hz)
        )
        mels = np.linspace(low, high, self.bands + 2)
        return np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))

    def centre_bins(self) -> np.ndarray:
        """Each band's peak, (bands,), in FFT bins."""
        return self.edges_hz()[1:-1] * FFT / self.rate


PRESETS = {
    "vocos": MelSpec(24000, 100, 0, 12000, pad=512, scale="htk", floor=1e-7),
    "hifigan": MelSpec(22050, 80, 0, 8000, pad=384, epsilon=1e-9),
    "tacotron2": MelSpec(22050, 80, 0, 8000, pad=512),
    "bigvgan": MelSpec(24000, 100, 0, 12000, pad=384, epsilon=1e-9),
    "bigvgan-80": MelSpec(22050, 80, 0, 11025, pad=384, epsilon=1e-9),
    "melgan": MelSpec(22050, 80, 0, 11025, pad=384, log="log10"),
    # The original has no floor. This one lies far under 24-bit audio and keeps silence finite.
    "again-vc": MelSpec(22050, 80, 0, 11025, pad=512, log="log10", floor=1e-12),
    "cotatron": MelSpec(22050, 80, 70, 8000, pad=384, log="log10"),
}
ALIASES = {"avocodo": "hifigan", "bigvgan-22k": "hifigan", "selfremaster": "tacotron2"}


def mel_spec(preset: str | MelSpec) -> MelSpec:
    if isinstance(preset, MelSpec):
        return preset
    name = preset.strip().lower()
    name = ALIASES.get(name, name)
    if name not in PRESETS:
        raise TimbrelError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    return PRESETS[name]


@cache
def filter_bank(spec: MelSpec) -> np.ndarray:
    """The (BINS, bands) matrix that turns magnitudes into mel bands."""
    edges = spec.edges_hz()
    hz = np.linspace(0, spec.rate / 2, BINS)[:, None]
    rising = (hz - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - hz) / (edges[2:] - edges[1:-1])
    bank = np.maximum(0, np.minimum(rising, falling))
    if spec.scale == "slaney":
        bank *= 2 / (edges[2:] - edges[:-2])
    return bank.astype(np.float32)


def interpolation(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The (known, wanted) matrix of linear interpolation; the end values extend outwards."""
    return np.stack([np.interp(wanted, known, row) for row in np.eye(len(known))]).astype("f4")
