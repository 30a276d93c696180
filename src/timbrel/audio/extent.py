"""Where the audio in a file ends. FFmpeg passes over too little, and too much, in silence."""

import io
import mmap
import re
from itertools import pairwise
from typing import Any, BinaryIO

from timbrel.audio.riff import MAGICS, UNKNOWN_SIZE

SLACK = 64  # bytes by which some writers miscount their own header
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")


class Part(io.RawIOBase):
    """A stretch of a file, as a file."""

    def __init__(self, file: BinaryIO, start: int, stop: int) -> None:
        self._file, self._start, self.size, self._place = file, start, stop - start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._place = offset + (0, self._place, self.size)[whence]
        return self._place

    def readinto(self, buffer: Any) -> int:
        data = self.at(self._place, len(buffer))
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)

    def at(self, place: int, count: int) -> bytes:
        self._file.seek(self._start + place)
        return self._file.read(max(0, min(count, self.size - place)))


def _stated_size(head: bytes) -> int:
    """Of the whole file, or 0 if its first bytes give none."""
    if head.startswith((b"RIFF", b"FORM")):
        size = int.from_bytes(head[4:8], "little" if head.startswith(b"RIFF") else "big")
        return 8 + size if size < UNKNOWN_SIZE else 0
    if head.startswith(MAGICS):
        place = 20
    elif head.startswith(b"riff"):  # W64
        place = 16
    elif head.startswith(b"0&\xb2u") and _ASF_PROPERTIES in head:
        place = head.index(_ASF_PROPERTIES) + 40
    else:
        return 0
    size = int.from_bytes(head[place : place + 8], "little")
    return size if size < 2**60 else 0


def parts(file: BinaryIO) -> list[Part]:
    """The files that were joined end to end to make this one, as in a recorded Ogg broadcast."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        starts, kind = [0], (data[:4], data[8:12])
        if data[:4] == b"OggS":
            place = 0
            while (place := data.find(b"OggS\0\2" + bytes(8), place + 1)) > 0:  # a first page
                if not data[data.rfind(b"OggS\0", 0, place) + 5] & 2:  # or it is another track's
                    starts.append(place)
        elif kind[1] in (b"WAVE", b"AIFF", b"AIFC"):
            while size := _stated_size(data[starts[-1] : starts[-1] + 28]):
                place = data.find(kind[0], starts[-1] + size, starts[-1] + size + 256)
                if place < 0 or data[place + 8 : place + 12] != kind[1]:
                    break
                starts.append(place)
        return [Part(file, *span) for span in pairwise([*starts, len(data)])]


def ends_early(part: Part) -> bool:
    head = part.at(0, 4096)
    if head.startswith(b"OggS"):
        tail = part.at(max(0, part.size - 2**17), 2**17)
        page = tail[tail.rfind(b"OggS\0") :].ljust(27, b"\0")
        segments = page[27 : 27 + page[26]]
        return not page[5] & 4 or len(page) < 27 + page[26] + sum(segments)  # 4: the last page
    return _stated_size(head) > part.size + SLACK


def is_tag(data: bytes) -> bool:
    """Whether these bytes among or after the audio are only padding or a tag."""
    data = data.lstrip(b"\0")
    return not data or data.startswith((b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN"))


def is_trailer(data: bytes, left: int) -> bool:
    """Whether the `left` bytes after a header's samples, which start so, are not more samples."""
    start = data.lstrip(b"\0")
    sizes = (start[4:8][::-1], start[4:8], start[16:24][::-1])  # as WAV, AIFF or CAF, and W64 have
    chunk = _CHUNK_NAME.match(start) and any(int.from_bytes(size) <= left for size in sizes)
    return left <= SLACK or bool(chunk) or is_tag(data)
