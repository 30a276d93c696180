"""Writing audio to a file: whole or not at all, and never clipped."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import av
import numpy as np

from timbrel.audio import riff
from timbrel.audio.chapters import cue_chunks
from timbrel.audio.container import open_path, seconds
from timbrel.audio.encode import add_covers, add_track, create_container, packets
from timbrel.audio.formats import FORMATS, Format, format_named
from timbrel.audio.read import AudioFile
from timbrel.audio.remux import Remux
from timbrel.audio.resample import resampled
from timbrel.audio.source import Details
from timbrel.errors import TimbrelError
from timbrel.files import spool_beside, staged

TOO_QUIET_FOR_16_BITS = 0.03
METER_ERROR = 1.02  # by which a true peak may exceed one found at four times the rate


class Written(NamedTuple):
    gain: float
    left_out: list[str]  # what the format could not hold


def write_audio(
    path: Path,
    blocks: Iterable[np.ndarray],
    rate: int,
    channels: int,
    details: Details,
    overwrite: bool,
    video: AudioFile | None = None,
    true_peak: bool = False,
) -> Written:
    """Write (channels, samples) blocks in the format that the suffix says.

    The samples are held until their peak is known. If the format cannot hold that peak, the whole
    recording is turned down by one gain. With `true_peak`, or once the samples do not fit, the
    peaks between the samples count too. A format for video gets the other tracks of `video`.
    """
    kind = format_named(path.suffix, channels)
    if video and video.is_pcm and kind.container == "mov":  # as an editor's masters have it
        kind = replace(FORMATS["wav"], container="mov", video=True)
    kind.layout(details.layout, channels)  # it may refuse, and should before the work
    stored_rate = kind.nearest_rate(rate)
    with spool_beside(path) as spool, staged(path, overwrite, details.access) as draft:
        peak = 0.0
        for block in resampled(blocks, rate, stored_rate, channels):
            peak = max(peak, float(abs(block).max(initial=0)))
            spool.write(block.T.astype(np.float32).tobytes())
        if details.depth == "16" and 0 < peak < TOO_QUIET_FOR_16_BITS:
            details = replace(details, depth="24")
        unbounded = kind.encoding(details.depth)[1] == "flt"
        if not unbounded and peak > kind.ceiling / (2 if true_peak else 1):
            oversampled = resampled(_replayed(spool, channels, 1), 1, 4, channels)
            between = max(float(abs(block).max(initial=0)) for block in oversampled)
            peak = max(peak, between) * METER_ERROR
        gain = 1.0 if unbounded else kind.ceiling / max(peak, kind.ceiling)
        try:
            form = stored_rate, channels, details
            left_out = _mux(draft, kind, _replayed(spool, channels, gain), form, video)
        except av.FFmpegError as error:
            raise TimbrelError(f"cannot write {path.name}: {error.strerror}") from None
        if kind.container == "wav":
            with draft.open("r+b") as file:
                riff.append(file, [*cue_chunks(details.chapters, stored_rate), *details.chunks])
        return Written(gain, left_out + _missing(details, draft))


def _replayed(spool: IO[bytes], channels: int, gain: float) -> Iterator[np.ndarray]:
    spool.seek(0)
    while data := spool.read(4 * channels << 16):
        yield np.frombuffer(data, np.float32).reshape(-1, channels).T * gain


def _mux(
    path: Path,
    kind: Format,
    blocks: Iterable[np.ndarray],
    form: tuple[int, int, Details],
    video: AudioFile | None,
) -> list[str]:
    """Returns the tracks that were left out."""
    rate, _, details = form
    # FFmpeg writes the file itself: through a Python file, PyAV prints each failed write.
    with create_container(f"file:{path}", kind, rate, details) as container, ExitStack() as opened:
        add_sound = partial(add_track, container, kind, *form)
        if video and kind.video:
            remux = Remux(
                *opened.enter_context(open_path(video.path, video.track)), container, add_sound
            )
            track, others, start_s = remux.sound, remux.packets(), video.reading.start_s or 0
        else:
            remux, track, others, start_s = None, add_sound(), iter(()), 0
        container.mux(add_covers(container, kind, details))
        sound = packets(track, blocks, start_s)
        for packet in heapq.merge(others, sound, key=lambda each: seconds(each.dts, each)):
            container.mux(packet)
    return remux.left_out if remux else []


def _missing(wanted: Details, path: Path) -> list[str]:
    """Each format keeps its own few tags, so the file is asked."""
    tags = {key: text for key, text in wanted.tags.items() if text.strip()}
    carried = wanted.covers, wanted.chapters, wanted.chunks, wanted.start_sample
    if not (tags.keys() - {"comment"} or any(carried)):
        return []
    kept = AudioFile(path).details
    lost = [
        key for key, text in tags.items() if key not in kept.tags and text not in kept.tags.values()
    ]
    names = {"covers": "the cover", "chapters": "the chapters", "start_sample": "the time stamp"}
    return [
        *(name for key, name in names.items() if getattr(wanted, key) and not getattr(kept, key)),
        *(name.decode() for name, content in wanted.chunks if (name, content) not in kept.chunks),
        *([f"the tag{'s' * (len(lost) > 1)} {', '.join(lost)}"] if lost else []),
    ]
