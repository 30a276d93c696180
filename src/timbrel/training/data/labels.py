"""Turning one file into labelled clips."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from timbrel.audio.mono import Centred, mono_pieces
from timbrel.audio.source import Source
from timbrel.dsp.logmel import from_preset, preset_mel
from timbrel.dsp.melspec import BINS, FFT, MelSpec
from timbrel.dsp.stft import stft
from timbrel.errors import TimbrelError, about
from timbrel.mels.spectrogram import open_mel
from timbrel.training.data.corpus import PITCH_HOP, RATE
from timbrel.world import track_pitch

CLIP_SECONDS = 60
FRAMES_OFF = 2  # by which a predicted mel's length may differ from its audio's


@dataclass
class Labelled:
    samples: np.ndarray  # int16, (samples,)
    pitch: np.ndarray  # float16, (samples / PITCH_HOP,)
    bandwidth_hz: float
    log_mel: np.ndarray | None = None  # (frames, bands), of the mel predicted for it


def bandwidth(samples: np.ndarray, rate: int) -> float:
    """The highest frequency at which the mean spectrum is within 45 dB of its speech band."""
    power = np.mean(abs(stft(np.pad(samples, FFT // 2))) ** 2, axis=0)
    hz = np.linspace(0, rate / 2, BINS)
    return float(hz[power >= np.median(power[(hz > 300) & (hz < 3000)]) * 10**-4.5].max())


def _matched(predicted: np.ndarray, samples: np.ndarray, spec: MelSpec) -> np.ndarray:
    """The (frames, bands) predicted log-mel, cut and scaled to go with the samples."""
    true = from_preset(preset_mel(np.pad(samples, (spec.pad, spec.end_pad), "reflect"), spec), spec)
    if abs(len(true) - len(predicted)) > FRAMES_OFF:
        raise TimbrelError(
            f"its mel has {len(predicted)} frames, but the audio gives {len(true)}; predict the "
            "mel with the audio's own timing (teacher forcing), on files under a minute"
        )
    true, predicted = true[: len(predicted)], predicted[: len(true)]
    return predicted + np.median((true - predicted)[true > np.median(true)])


def label(source: Source, mel_path: Path | None, spec: MelSpec | None) -> Iterator[Labelled]:
    """With `spec`, pair the audio, at that convention's rate, with the mel in `mel_path`."""
    rate = spec.rate if spec else RATE
    for piece in mono_pieces(Centred(source), rate, CLIP_SECONDS):
        if len(piece) < rate // 4 or np.ptp(piece) == 0:
            continue
        piece = piece * (0.95 / abs(piece).max())
        log_mel = None
        if spec:
            if mel_path is None:
                raise TimbrelError("no mel file has its name")
            with about(mel_path):
                predicted = open_mel(mel_path, spec).values.T
            log_mel = _matched(from_preset(predicted, spec), piece, spec)
        piece = np.pad(piece, (0, -len(piece) % PITCH_HOP))
        pitch = track_pitch(piece, rate, PITCH_HOP / rate, leap=0.15)
        pitch = np.resize(pitch, len(piece) // PITCH_HOP)
        top_hz = min(bandwidth(piece, rate), 0.47 * source.rate)
        stored = np.rint(piece * 32768).astype("<i2")
        yield Labelled(stored, pitch.astype("<f2"), top_hz, log_mel)
