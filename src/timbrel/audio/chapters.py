"""Chapters for the formats in which FFmpeg reads them but writes them wrongly or not at all."""

import struct
from collections.abc import Sequence
from typing import Any, BinaryIO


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


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)


def append_cues(wav: BinaryIO, chapters: Sequence[Any], rate: int) -> None:
    """Add chapters to a finished WAV file, open for update, as labelled cue points."""
    points, labels = struct.pack("<I", len(chapters)), b"adtl"
    for number, (sample, title) in enumerate(_starts(chapters, rate), 1):
        points += struct.pack("<II4sIII", number, sample, b"data", 0, 0, sample)
        labels += _chunk(b"labl", struct.pack("<I", number) + title.encode() + b"\0")
    wav.seek(0, 2)
    wav.write(_chunk(b"cue ", points) + _chunk(b"LIST", labels))
    size = wav.tell() - 8
    wav.seek(0)
    place, width = (4, 4) if wav.read(4) == b"RIFF" else (20, 8)  # RF64 has it further on
    wav.seek(place)
    wav.write(size.to_bytes(width, "little"))
