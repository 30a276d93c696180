"""The chunks of a WAV file that FFmpeg neither gives nor takes."""

import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO

MAGICS = (b"RIFF", b"RF64", b"BW64")
UNKNOWN_SIZE = 0x7FFF0000  # programs that write WAV to a pipe give this size or a larger one
# Production notes, radio carts and XMP. Others, such as a waveform's overview, would be stale.
CARRIED = (b"iXML", b"axml", b"cart", b"_PMX", b"chna")
LARGEST = 1 << 24

type Chunk = tuple[bytes, bytes]  # a name, and its content


def chunks(wav: BinaryIO, names: Iterable[bytes]) -> Iterator[Chunk]:
    wav.seek(0)
    head = wav.read(36)
    place = 12
    while head[:4] in MAGICS and wav.seek(place) and len(start := wav.read(8)) == 8:
        name, size = struct.unpack("<4sI", start)
        if name == b"data" and head[12:16] == b"ds64":
            size = int.from_bytes(head[28:36], "little")
        if name in names and size < LARGEST:
            yield name, wav.read(size)
        place += 8 + size + size % 2


def packed(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)


def append(wav: BinaryIO, more: Iterable[Chunk]) -> None:
    """Add chunks to a finished file that is open for update."""
    wav.seek(0, 2)
    wav.write(b"".join(packed(*chunk) for chunk in more))
    size = wav.tell() - 8
    wav.seek(0)
    place, width = (4, 4) if wav.read(4) == b"RIFF" else (20, 8)  # RF64 has it further on
    wav.seek(place)
    wav.write(size.to_bytes(width, "little"))
