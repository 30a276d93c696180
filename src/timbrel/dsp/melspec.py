"""Mel conventions: every number that defines one, and the presets."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from timbrel.errors import TimbrelError

# The frames of Timbrel's own models, with a periodic Hann window as long as the FFT.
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
    pad: int  # samples reflected at each end; fft / 2 centres frame t on sample t * hop
    epsilon: float = 0.0  # added to each bin's power
    scale: Literal["slaney", "htk"] = "slaney"  # Slaney bands have unit area, HTK bands unit peak
    log: Literal["ln", "log10"] = "ln"
    floor: float = 1e-5
    fft: int = FFT
    hop: int = HOP
    window: int | None = None  # the Hann window's length, if it is less than the FFT's
    symmetric: bool = False  # or else that window is periodic
    rounded_count: bool = False  # there are samples / hop frames, rounded half up
    least_power: float = 0.0  # each bin's power is raised to this
    power: bool = False  # the bands sum powers, not magnitudes
    bank_rate: int | None = None  # the rate that the bands were laid out for, if another
    floor_added: bool = False  # or else the floor is a clamp
    gain: float = 1.0  # the values are gain * log + offset, within ±limit
    offset: float = 0.0
    limit: float | None = None
    mean: tuple[float, ...] = (0.0,)  # they are then standardised: one each, or one for each band
    deviation: tuple[float, ...] = (1.0,)

    def __post_init__(self) -> None:
        numbers = self.epsilon, self.least_power, self.floor, self.gain, self.offset
        window, top_hz = self.window or self.fft, (self.bank_rate or self.rate) / 2
        rules = {
            "rate must be from 8000 to 96000": 8000 <= self.rate <= 96000,
            "bands must be from 16 to 512": 16 <= self.bands <= 512,
            "it needs 32 <= hop <= window <= fft <= 8192": (
                32 <= self.hop <= window <= self.fft <= 8192
            ),
            "it needs 0 <= low_hz < high_hz <= rate / 2": 0 <= self.low_hz < self.high_hz <= top_hz,
            "pad must be from 0 to fft / 2": 0 <= self.pad <= self.fft // 2,
            "rounded_count needs a pad of fft / 2": not self.rounded_count or not self.centre,
            "its numbers must be finite": np.isfinite(
                [*numbers, *self.mean, *self.deviation]
            ).all(),
            "epsilon and least_power cannot be negative": min(numbers[:2]) >= 0,
            "floor, gain, limit and deviation must be over 0": (
                min(self.floor, self.gain, self.limit or 1, *self.deviation) > 0
            ),
            f"mean and deviation need one value each, or {self.bands}": (
                {len(self.mean), len(self.deviation)} <= {1, self.bands}
            ),
        }
        if broken := next((rule for rule, holds in rules.items() if not holds), None):
            raise TimbrelError(f"not a mel convention: {broken}")

    @property
    def name(self) -> str:
        return next((name for name, spec in PRESETS.items() if spec == self), "custom")

    @property
    def nepers_per_unit(self) -> float:
        """The factor that turns this convention's logarithm into the natural one."""
        return 1.0 if self.log == "ln" else float(np.log(10))

    @property
    def size(self) -> int:
        """Of the window and the FFT with which its audio is made."""
        return 4 * self.hop

    @property
    def centre(self) -> int:
        """The sample at the middle of the first frame."""
        return self.fft // 2 - self.pad

    @property
    def end_pad(self) -> int:
        return self.pad - self.rounded_count * -(-self.hop // 2)

    @property
    def layout(self) -> tuple[object, ...]:
        """What no arithmetic on the values can change: the frames and the bands."""
        frames = self.rate, self.fft, self.hop, self.window or self.fft, self.power
        return *frames, self.bands, self.low_hz, self.high_hz, self.scale, self.bank_rate

    def whole_band(self) -> "MelSpec":
        """With its bands spread over all of the spectrum, as a mel loss has them."""
        return replace(self, low_hz=0, high_hz=(self.bank_rate or self.rate) / 2)

    def frame_count(self, samples: int) -> int:
        return (samples + self.pad + self.end_pad - self.fft) // self.hop + 1

    def sample_count(self, frames: int) -> int:
        """The length of the shortest audio with this many frames; if rounded, the middle one."""
        return (frames - 1 + self.rounded_count) * self.hop + self.fft - 2 * self.pad

    def edges_hz(self) -> np.ndarray:
        """The (bands + 2,) corners of the triangles; band i peaks at edge i + 1."""
        stretch = self.rate / (self.bank_rate or self.rate)
        if self.scale == "htk":
            edges = np.geomspace(self.low_hz + 700, self.high_hz + 700, self.bands + 2) - 700
            return edges * stretch
        step = np.log(6.4) / 27
        low, high = (
            3 * hz / 200 if hz < 1000 else 15 + np.log(hz / 1000) / step
            for hz in (self.low_hz, self.high_hz)
        )
        mels = np.linspace(low, high, self.bands + 2)
        return np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step)) * stretch

    def centre_bins(self) -> np.ndarray:
        """Each band's peak, (bands,), in the bins of an FFT of `size`."""
        return self.edges_hz()[1:-1] * self.size / self.rate


_VOCOS = MelSpec(24000, 100, 0, 12000, pad=512, scale="htk", floor=1e-7)
_HIFIGAN = MelSpec(22050, 80, 0, 8000, pad=384, epsilon=1e-9)
_TACOTRON = MelSpec(22050, 80, 0, 8000, pad=512)
_FASTPITCH = replace(_TACOTRON, symmetric=True, floor_added=True)
_COSYVOICE = replace(_HIFIGAN, rate=24000, fft=1920, hop=480, pad=720)
_BIGVGAN_44K = MelSpec(44100, 128, 0, 22050, pad=768, epsilon=1e-9, fft=2048, hop=512)
_ESPNET = MelSpec(22050, 80, 80, 7600, pad=512, log="log10", floor=1e-10, least_power=1e-10)
_HOP_300 = MelSpec(24000, 80, 0, 8000, pad=1024, fft=2048, hop=300, window=1200)

PRESETS = {
    "vocos": _VOCOS,
    "f5-tts": replace(_VOCOS, floor=1e-5),
    "zipvoice": replace(_VOCOS, rounded_count=True),
    "zipvoice-raw": replace(_VOCOS, rounded_count=True, gain=0.1),
    "hifigan": _HIFIGAN,
    "tacotron2": _TACOTRON,
    "fastpitch": _FASTPITCH,
    "fastpitch-44k": replace(_FASTPITCH, rate=44100, high_hz=22050, fft=2048, hop=512, pad=1024),
    "cosyvoice2": _COSYVOICE,
    "cosyvoice3": replace(_COSYVOICE, high_hz=12000),
    "bigvgan": replace(_HIFIGAN, rate=24000, bands=100, high_hz=12000),
    "bigvgan-80": replace(_HIFIGAN, high_hz=11025),
    "bigvgan-44k": _BIGVGAN_44K,
    "bigvgan-44k-256": replace(_BIGVGAN_44K, fft=1024, hop=256, pad=384),
    "diffsinger": replace(_BIGVGAN_44K, low_hz=40, high_hz=16000, epsilon=0),
    "speecht5": replace(_ESPNET, rate=16000, least_power=0),
    "espnet": _ESPNET,
    "espnet-24k": replace(_ESPNET, rate=24000, pad=1024, fft=2048, hop=300, window=1200),
    "coqui": replace(
        _TACOTRON, high_hz=11025, log="log10", floor=1e-8, gain=1.6, offset=2.4, limit=4
    ),
    "coqui-ln": replace(_TACOTRON, floor=1e-8),
    "styletts2": replace(
        _HOP_300, scale="htk", power=True, bank_rate=16000, floor_added=True, gain=0.25, offset=1
    ),
    "melgan": MelSpec(22050, 80, 0, 11025, pad=384, log="log10"),
    # The original has no floor. This one lies far under 24-bit audio and keeps silence finite.
    "again-vc": MelSpec(22050, 80, 0, 11025, pad=512, log="log10", floor=1e-12),
    "cotatron": MelSpec(22050, 80, 70, 8000, pad=384, log="log10"),
}


@cache
def filter_bank(spec: MelSpec) -> np.ndarray:
    """The (fft / 2 + 1, bands) matrix that turns a spectrum into mel bands."""
    edges = spec.edges_hz()
    hz = np.fft.rfftfreq(spec.fft, 1 / spec.rate)[:, None]
    rising = (hz - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - hz) / (edges[2:] - edges[1:-1])
    bank = np.maximum(0, np.minimum(rising, falling))
    if not bank.any(axis=0).all():
        raise TimbrelError("not a mel convention: some of its bands are too narrow to hold a bin")
    if spec.scale == "slaney":
        bank *= 2 / (edges[2:] - edges[:-2]) * spec.rate / (spec.bank_rate or spec.rate)
    return bank.astype(np.float32)


def interpolation(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The (known, wanted) matrix of linear interpolation; the end values extend outwards."""
    return np.stack([np.interp(wanted, known, row) for row in np.eye(len(known))]).astype("f4")


def blurring(bands: int, width: float) -> np.ndarray:
    """The (bands, bands) matrix of a Gaussian blur."""
    places = np.arange(bands)
    weights = np.exp(-0.5 * ((places[:, None] - places) / width) ** 2)
    return (weights / weights.sum(axis=0)).astype(np.float32)
