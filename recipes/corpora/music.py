"""Recorded music, and random pieces played by FluidSynth, which must be installed.

Each speaker's name starts with `music/`, which is the label that the classifier learns.
"""

import subprocess
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import mido
import numpy as np
from numpy.random import Generator

from recipes.corpora.sources import Package, Source
from recipes.workshop import Workshop
from timbrel.audio.buffer import load
from timbrel.audio.mono import mono_pieces
from timbrel.audio.read import AudioFile
from timbrel.training.data.corpus import RATE
from timbrel.training.data.prepare import Entry

type Events = list[tuple[float, mido.Message]]  # each at its second

HELLAND = Source(
    "tannerhelland/free-music",
    "f6bfe16f49feab2181075ab86b13b24740592aa6",
    "CC BY 4.0",
    "Music by Tanner Helland",
)
OPENCLONK = Package("openclonk-data", "8.1-3", "CC BY 3.0", "OpenClonk's music, by K-Pone")
SONIC_PI = Package("sonic-pi-samples", "3.2.2~repack-8", "CC0", "Sonic Pi's samples")
FLUID = Package("fluid-soundfont-gm", "3.1-5.3", "MIT", "FluidR3, by Frank Wen")
MUSESCORE = Package(
    "musescore-general-soundfont-small", "0.2.1-1", "MIT", "MuseScore General, by S. C. Collins"
)
PIECES, PIECE_S, REST_S = 130, 8, 1  # for each sound font
SCALES = [0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 3, 5, 6, 7, 10], [0, 2, 4, 7, 9]
DRUMS, MELODIC_PROGRAMS = 9, 115  # General MIDI's channel; the programs after these are effects
SOLOISTS = [0, 21, 22, 24, 25, 27, 29, 40, 41, 42, 56, 57, 59, 60, 64, 65, 66, 68, 71, 73, 105, 110]


def played(events: Events, font: Path, path: Path) -> np.ndarray:
    """(samples,), by way of a MIDI file and a WAV file at `path`."""
    track, before = mido.MidiTrack(), 0
    for second, message in sorted(events, key=lambda event: event[0]):
        track.append(message.copy(time=round(960 * second) - before))  # the default tempo's ticks
        before = round(960 * second)
    path.parent.mkdir(parents=True, exist_ok=True)
    mido.MidiFile(tracks=[track]).save(score := path.with_suffix(".mid"))
    options = ["-niq", "-R0", "-C0", "-O", "float", "-r", str(RATE), "-F"]
    subprocess.run(["fluidsynth", *options, path, font, score], check=True, capture_output=True)
    return load(path).samples.mean(axis=0)


def choose(program: int, channel: int = 0, bank: int = 0) -> Events:
    return [
        (0.0, mido.Message("control_change", channel=channel, control=0, value=bank)),
        (0.0, mido.Message("program_change", channel=channel, program=program)),
    ]


def note(channel: int, key: int, start: float, stop: float, velocity: int = 100) -> Events:
    on = mido.Message("note_on", channel=channel, note=key, velocity=velocity)
    return [(start, on), (stop, on.copy(velocity=0))]


def _part(rng: Generator, channel: int, keys: np.ndarray, beat: float, role: str) -> Events:
    """A random walk on the scale `keys`, as a melody, as chords or as a bass line."""
    program, centre = {
        "melody": (rng.choice([rng.choice(SOLOISTS), rng.integers(MELODIC_PROGRAMS)]), 69),
        "chords": (rng.choice([rng.integers(32), rng.integers(MELODIC_PROGRAMS)]), 57),
        "bass": (rng.integers(32, 40), 38),
    }[role]
    vibrato = int(rng.choice([0, rng.integers(100)]))
    events = choose(int(program), channel)
    events.append((0.0, mido.Message("control_change", channel=channel, control=1, value=vibrato)))
    place, time = int(keys.searchsorted(centre + rng.integers(-9, 9))), 0.02
    beats = rng.choice([0.25, 0.5, 0.5, 1, 1, 2, 4], 3) * (2 if role == "chords" else 1)
    legato = rng.uniform(0.5, 1.05)
    while time < PIECE_S:
        length = beat * rng.choice(beats) * rng.uniform(0.95, 1.05)
        place = int(np.clip(place + rng.integers(-3, 4), 0, len(keys) - 5))
        for key in keys[place : place + (5 if role == "chords" else 1) : 2]:
            stop = min(time + length * legato, PIECE_S)
            events += note(channel, int(key), time, stop, int(rng.integers(65, 120)))
        if role == "melody" and rng.random() < 0.3:  # it slides into the note
            bend = mido.Message("pitchwheel", channel=channel)
            events += [(time + 0.015 * n, bend.copy(pitch=800 * (n - 7))) for n in range(8)]
        time += length + beat * (rng.random() < 0.08)
    return events


def _drums(rng: Generator, beat: float) -> Events:
    events: Events = []
    for key in (36, 38, rng.choice([42, 51, 70]), rng.integers(35, 82)):
        bar = rng.random(16) < rng.uniform(0.1, 0.5)
        for sixteenth, time in enumerate(np.arange(0.02, PIECE_S, beat / 4)):
            if bar[sixteenth % 16]:
                events += note(DRUMS, int(key), time, time + 0.05, int(rng.integers(60, 120)))
    return events


def _piece(rng: Generator) -> Events:
    octaves = 12 * np.arange(2, 8)[:, None] + rng.integers(12)
    keys, beat = (octaves + SCALES[rng.integers(len(SCALES))]).ravel(), rng.uniform(0.33, 0.9)
    bands = [["melody"]] * 3 + [["chords"], ["melody", "chords"], ["bass", "drums"]]
    bands += [["chords", "bass", "drums"]] + [["melody", "chords", "bass", "drums"]] * 2
    events: Events = []
    for channel, role in enumerate(bands[rng.integers(len(bands))]):
        events += _drums(rng, beat) if role == "drums" else _part(rng, channel, keys, beat, role)
    return events


def fonts(shop: Workshop) -> list[Path]:
    return [next(each.folder(shop.copies).glob("sounds/*/*.sf?")) for each in (FLUID, MUSESCORE)]


def excerpts(shop: Workshop, paths: Iterable[Path], label: str, most: int) -> Iterator[Entry]:
    """Up to `most` stretches of 15 s from each file, with 15 s between them."""
    for path in sorted(paths):
        pieces = islice(mono_pieces(AudioFile(path, salvage=True), RATE, 15), 0, 2 * most, 2)
        speaker = f"{label}/{path.parent.name}-{path.stem}"
        yield from (shop.entry(piece, speaker, number) for number, piece in enumerate(pieces))


def recorded(shop: Workshop) -> Iterator[Entry]:
    yield from excerpts(shop, HELLAND.folder(shop.copies).glob("[mo][pg][3g]/*.???"), "music", 3)
    clonk = OPENCLONK.folder(shop.copies).glob("games/openclonk/Music.ocg/[!C]*.ogg")
    yield from excerpts(shop, clonk, "music", 5)
    for path in sorted(SONIC_PI.folder(shop.copies).glob("sonic-pi/samples/*.flac")):
        if path.stem.startswith(("loop", "guit")) and "printer" not in path.stem:
            loop = next(mono_pieces(AudioFile(path), RATE, PIECE_S))
            yield shop.entry(np.resize(loop, PIECE_S * RATE), "music/loops", path.stem)


def rendered(shop: Workshop) -> Iterator[Entry]:
    rng, every_s = np.random.default_rng(0), PIECE_S + REST_S
    for font in fonts(shop):
        events = [(n * every_s + at, each) for n in range(PIECES) for at, each in _piece(rng)]
        samples = played(events, font, shop.audio / f"{font.stem}.wav")
        for number in range(PIECES):
            piece = samples[number * every_s * RATE :][: PIECE_S * RATE]
            yield shop.entry(piece, f"music/{font.stem}-{number // 5}", number)
