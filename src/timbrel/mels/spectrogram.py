"""The mel front end, and the mel that it gives."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from timbrel.audio.buffer import Audio, as_audio
from timbrel.audio.mono import mono_blocks
from timbrel.audio.source import Source
from timbrel.dsp.conventions import Preset, mel_spec
from timbrel.dsp.framing import Framer, reflected
from timbrel.dsp.logmel import preset_mel
from timbrel.errors import TimbrelError, about
from timbrel.files import Access, PathLike, refuse_existing
from timbrel.mels.checks import as_log_mel, check_fit
from timbrel.mels.storage import Header, read_mel, write_mel


class Mel:
    """A log-mel with its convention. `values` is float32 (bands, frames).

    `samples` is the length of the audio that it came from. Without it the values are taken to be
    another program's, and unless `check` is off they must fit the convention.
    """

    def __init__(
        self, values: ArrayLike, preset: Preset, samples: int | None = None, *, check: bool = True
    ) -> None:
        self.spec = mel_spec(preset)
        self.values = as_log_mel(values, self.spec)
        frames = self.values.shape[1]
        if samples is None:
            if check:
                check_fit(self.values, self.spec)
        elif samples < 1 or max(1, self.spec.frame_count(samples)) != frames:
            raise TimbrelError(f"{samples} samples do not give the mel's {frames} frames")
        self.samples = samples or max(1, self.spec.sample_count(frames))

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write an .npz, which carries the convention, or a bare .npy."""
        refuse_existing(Path(path), overwrite, "pass overwrite=True")
        with about(path):
            header = Header(convention=self.spec, samples=self.samples)
            write_mel(Path(path), [self.values.T], header, overwrite, Access())

    def __repr__(self) -> str:
        return f"<Mel: {self.spec.name}, {self.values.shape[1]} frames>"


def analyse(source: Source, header: Header) -> Iterator[np.ndarray]:
    """Yield (frames, bands) blocks of the log-mel, and count the samples in the header."""
    return (preset_mel(span, header.convention) for span in spans(source, header))


def spans(source: Source, header: Header) -> Iterator[np.ndarray]:
    """Yield spans that hold each of the source's frames once, and count its samples in `header`."""
    spec = header.convention
    framer = Framer(spec.fft, spec.hop)

    def counted(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        header.samples = 0
        for block in blocks:
            header.samples += len(block)
            yield block
        if not header.samples:  # a sample or two can vanish on the way to a lower rate
            header.samples = 1
            yield np.zeros(1, np.float32)

    for block in reflected(counted(mono_blocks(source, spec.rate)), spec):
        if (span := framer(block)) is not None:
            yield span


def mel(audio: Audio | PathLike, preset: Preset = "vocos") -> Mel:
    """The log-mel of `audio`, mixed to mono and resampled to the convention's rate."""
    header = Header(convention=mel_spec(preset))
    values = np.concatenate(list(analyse(as_audio(audio), header))).T
    return Mel(values, header.convention, header.samples)


def open_mel(path: Path, preset: Preset | None, check: bool = True) -> Mel:
    values, header = read_mel(path)
    if header is None:
        if preset is None:
            raise TimbrelError("a bare array does not say its convention; name one with --preset")
        return Mel(values, preset, check=check)
    if preset is not None and mel_spec(preset) != header.convention:
        raise TimbrelError(
            f"the file is in the {header.convention.name} convention, not {mel_spec(preset).name}"
        )
    return Mel(values, header.convention, header.samples)


def load_mel(path: PathLike, preset: Preset | None = None) -> Mel:
    """Read a mel file. A bare array needs `preset`."""
    with about(path):
        return open_mel(Path(path), preset)
