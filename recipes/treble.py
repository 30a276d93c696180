"""Fit the weights in timbrel/dsp/treble.py, on the few voices that reach 20 kHz."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

import numpy as np

from recipes import command
from recipes.corpora import studio
from recipes.workshop import Workshop
from timbrel.audio.mono import mono_blocks
from timbrel.audio.read import AudioFile
from timbrel.dsp import treble
from timbrel.dsp.stft import stft
from timbrel.training.data.prepare import Entry

RATE, SIZE = 48000, 512
FULL_BAND = ("kathleen", "F1", "F3", "M3", "nathalie", "M4")
BANDS, CLIPS_EACH = 8, 100  # up to 20 kHz
OVER_FLOOR_DB = 6  # a quieter frame shows only the recording's own noise


def _levels(entries: Iterable[Entry]) -> tuple[np.ndarray, np.ndarray]:
    """(frames, bands) in dB, those heard and those to be made."""
    rows = []
    for speaker in FULL_BAND:
        for entry in [each for each in entries if each.speaker == speaker][:CLIPS_EACH]:
            samples = np.concatenate(list(mono_blocks(AudioFile(entry.audio), RATE)))
            power = abs(stft(samples, SIZE)) ** 2
            means = [treble.band_means(hz, RATE, SIZE) for hz in (treble.HEARD_HZ, treble.MADE_HZ)]
            db = 10 * np.log10(power @ np.hstack(means) + 1e-20)
            rows.append(db[db[:, 3] > np.quantile(db[:, 3], 0.1) + OVER_FLOOR_DB])
    heard, made = np.split(np.concatenate(rows), [len(treble.HEARD_HZ) - 1], axis=1)
    return heard, made[:, :BANDS]


def rebuild(shop: Workshop, options: Namespace) -> None:
    heard, made = _levels(list(studio.train(shop)))
    lines = np.polynomial.polynomial.polyfit(
        treble.MIDDLE_KHZ[:BANDS] - 12, (made - heard[:, -1:]).T, 1
    )
    print(np.linalg.lstsq(treble.clues(heard), lines.T)[0].round(4).tolist())
    heard, made = _levels(list(studio.held_out(shop)))
    error = abs(treble.expected_db(heard)[:, :BANDS] - made).mean()
    print(f"The weights now in use are {error:.1f} dB off, on held-out voices.")


if __name__ == "__main__":
    command.run(rebuild, ArgumentParser(description=__doc__))
