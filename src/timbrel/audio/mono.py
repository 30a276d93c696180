"""Folding several channels into one without losing the speech."""

from collections.abc import Iterator

import numpy as np

from timbrel.audio.resample import resampled
from timbrel.audio.source import Source
from timbrel.dsp.channel import active_rms


def _covariance(block: np.ndarray) -> np.ndarray:
    centred = block - block.mean(axis=1, keepdims=True, dtype=np.float64)
    return centred @ centred.T


def mixing_weights(source: Source) -> np.ndarray:
    """(channels,) weights of a mean that leaves out dead channels and flips inverted ones."""
    if source.channels == 1:
        return np.ones(1, np.float32)
    nothing = np.zeros((source.channels, source.channels))
    return _weights(sum(map(_covariance, source.blocks()), nothing))


def mixed_live(source: Source) -> Iterator[np.ndarray]:
    """That mean as (samples,) blocks, by what is known of the channels so far."""
    covariance = np.zeros((source.channels, source.channels))
    weights = _weights(covariance)
    for block in source.blocks():
        covariance += _covariance(block)
        latest = _weights(covariance)
        weights = -latest if latest @ weights < 0 else latest  # the polarity stays
        yield weights @ block


def _weights(covariance: np.ndarray) -> np.ndarray:
    power = covariance.diagonal()
    loudest = power.argmax()
    alive = power >= 1e-3 * power[loudest]
    inverted = covariance[loudest] < -0.3 * np.sqrt(power * power[loudest])
    return (np.where(inverted, -1, 1) * alive / alive.sum()).astype(np.float32)


def measured(source: Source) -> tuple[float, int]:
    """The RMS of all that is not a pause, and the length in samples."""
    sizes = np.array([(active_rms(block), block.shape[1]) for block in source.blocks()])
    return float(np.average(sizes[:, 0], weights=sizes.prod(axis=1))), int(sizes[:, 1].sum())


def mono_blocks(source: Source, rate: int) -> Iterator[np.ndarray]:
    """The source as (samples,) blocks of one channel at `rate`."""
    weights = mixing_weights(source)[None]
    mixed = (weights @ block for block in source.blocks())
    return (block[0] for block in resampled(mixed, source.rate, rate, 1))


def mono_pieces(source: Source, rate: int, seconds: int) -> Iterator[np.ndarray]:
    """Like `mono_blocks`, in pieces of `seconds`. The last takes in a rest of up to half that."""
    held, size = np.zeros(0, np.float32), seconds * rate
    for block in mono_blocks(source, rate):
        held = np.concatenate([held, block])
        while len(held) > 1.5 * size:
            yield held[:size]
            held = held[size:]
    yield held


class Centred:
    """A source without its DC offset, which a vocoder would turn into rumble."""

    def __init__(self, source: Source) -> None:
        self._source, self.rate, self.channels = source, source.rate, source.channels
        sums = sum(
            np.stack([np.ones_like(block), block, block**2]).sum(axis=2, dtype=np.float64)
            for block in source.blocks()
        )
        _, mean, power = np.divide(sums, np.asarray(sums)[0])
        self._offset = np.where(mean**2 > 1e-3 * power, mean, 0).astype(np.float32)[:, None]

    def blocks(self) -> Iterator[np.ndarray]:
        return (block - self._offset for block in self._source.blocks())
