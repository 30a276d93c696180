"""Chapters for the formats in which FFmpeg reads them but writes them wrongly or not at all."""

import struct
from collections.abc import Sequence
from typing import Any

from timbrel.audio.riff import Chunk, packed


def _starts(chapters: Sequence[Any], per_second: int) -> list[tuple[int, str]]:
    return [
        (round(each["start"] * each["time_base"] * per_second), each["metadata"].get("title", ""))
        for each in chapters
    ]


def vorbis_comments(chapters: Sequence[Any]) -> dict[str, str]:
    """The tags that hold chapters in FLAC and Ogg."""
    tags: dict[str, str] = {}
    for number, (ms, title) in enumerate(_starts(chapters, 1000)):
        clock = f"{ms // 3600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}.{ms % 1000:03}"
        tags |= {f"CHAPTER{number:03}": clock, f"CHAPTER{number:03}NAME": title}
    return tags


def cue_chunks(chapters: Sequence[Any], rate: int) -> list[Chunk]:
    """The labelled cue points that hold chapters in WAV."""
    points, labels = struct.pack("<I", len(chapters)), b"adtl"
    for number, (sample, title) in enumerate(_starts(chapters, rate), 1):
        points += struct.pack("<II4sIII", number, sample, b"data", 0, 0, sample)
        labels += packed(b"labl", struct.pack("<I", number) + title.encode() + b"\0")
    return [(b"cue ", points), (b"LIST", labels)] if chapters else []
