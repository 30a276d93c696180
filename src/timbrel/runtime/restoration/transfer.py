"""Giving clean speech the sound of another recording."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from timbrel.audio.buffer import Audio, as_audio
from timbrel.audio.mono import Centred, measured, mono_pieces
from timbrel.audio.read import AudioFile
from timbrel.audio.resample import resampled
from timbrel.audio.source import Source
from timbrel.audio.spool import beside, between
from timbrel.dsp.channel import KNOTS_HZ, LEVEL, REACH, active_rms, degraded
from timbrel.dsp.estimation import estimate_channel
from timbrel.dsp.logmel import NATIVE
from timbrel.dsp.melspec import FFT
from timbrel.dsp.stft import stft
from timbrel.dsp.treble import band_means
from timbrel.errors import TimbrelError, about
from timbrel.files import PathLike
from timbrel.runtime.engine.workers import Device, serial_blas
from timbrel.runtime.restoration.restorer import Restorer

RATE = NATIVE.rate
STUDIED_S = 12  # the loudest stretch of about this length stands for the recording
PIECE = 10 * RATE
NATURAL_TREBLE = 0.15  # the least that full-band speech has


def _treble_share(source: Source) -> float:
    """From 0 to 1: the sound from 12 to 16 kHz, over what speech has for that from 7 to 11 kHz."""
    if source.rate <= RATE:
        return 0
    loudest = max(mono_pieces(source, 2 * RATE, STUDIED_S), key=np.std)
    power = (abs(stft(np.pad(loudest, FFT))) ** 2).mean(axis=0)
    below, _, above = power @ band_means((7000, 11000, 12000, 16000), 2 * RATE, FFT)
    return min(1, float(np.sqrt(above / (below + 1e-20))) / NATURAL_TREBLE)


class Transfer:
    """Learns the filtering, distortion, room and steady noise of `like`, by restoring it.

    One transfer may serve several threads at once.
    """

    def __init__(
        self,
        like: Source | PathLike,
        model: PathLike = "restorer",
        threads: int | None = None,
        device: Device = "cpu",
    ) -> None:
        with about("the recording to sound like"):
            source = AudioFile(Path(like)) if isinstance(like, str | os.PathLike) else like
            damaged = max(mono_pieces(Centred(source), RATE, STUDIED_S), key=np.std)
            reach = _treble_share(source)
        if len(damaged) < RATE or not damaged.any():
            raise TimbrelError("the recording to sound like must hold at least a second of speech")
        clean = Restorer(model, threads, device=device, isolate=True)(Audio(damaged, RATE)).samples
        if active_rms(clean) < 0.1 * active_rms(damaged):
            raise TimbrelError("found no speech in the recording to sound like")
        gain = np.float32(LEVEL / active_rms(clean))
        with serial_blas:
            self.channel = estimate_channel(clean * gain, damaged * gain)
        top = (self.channel.eq + self.channel.tone)[(KNOTS_HZ > 8000) & (KNOTS_HZ < 11000)]
        self.treble_gain = np.float32(reach * min(1, np.exp(top.mean())))

    def blocks(self, source: Source) -> Iterator[np.ndarray]:
        """Yield (channels, samples) blocks, as many and at the same rate as the source's."""
        level, length = measured(source)
        # The treble passes at one gain, as the rest does; that rest is then put right.
        aged = resampled(self._aged(source, level), RATE, source.rate, source.channels)
        for _, block, given in beside(between(aged, 0, length), source):
            yield block + self.treble_gain * given

    def _aged(self, source: Source, level: float) -> Iterator[np.ndarray]:
        rng = np.random.RandomState(0)
        held = np.zeros((source.channels, REACH), np.float32)
        white = rng.standard_normal(REACH).astype(np.float32)

        def finished() -> np.ndarray:
            nonlocal held, white
            count = min(PIECE, held.shape[1] - REACH)
            white = np.r_[white[-REACH:], rng.standard_normal(count).astype(np.float32)]
            aged = degraded(held[:, : REACH + count] * (LEVEL / level), white, self.channel)
            passed, held = held[:, REACH : REACH + count], held[:, count:]
            return aged[:, REACH:] * np.float32(level / LEVEL) - self.treble_gain * passed

        for block in resampled(source.blocks(), source.rate, RATE, source.channels):
            held = np.concatenate([held, block], axis=1)
            while held.shape[1] > REACH + PIECE // 2 + PIECE:
                yield finished()
        held = np.pad(held, ((0, 0), (0, 8)))  # rounding on the way back must not leave it short
        while held.shape[1] > REACH:
            yield finished()

    def __call__(self, audio: Audio | PathLike) -> Audio:
        audio = as_audio(audio)
        return Audio.of_blocks(self.blocks(audio), audio.rate, audio.details)
