"""Writing audio to a file: whole or not at all, and never clipped."""

import heapq
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import av

from timbrel.audio import riff
from timbrel.audio.chapters import cue_chunks
from timbrel.audio.container import open_path, seconds
from timbrel.audio.encode import add_covers, add_track, create_container, packets
from timbrel.audio.formats import Format, format_named
from timbrel.audio.mastering import MOST_TRIES, Finish, Mastered
from timbrel.audio.read import AudioFile
from timbrel.audio.remux import Remux
from timbrel.audio.source import Details, Source
from timbrel.audio.spool import at_rate
from timbrel.errors import TimbrelError
from timbrel.files import staged

TOO_QUIET_FOR_16_BITS = 0.03


def deep_enough(details: Details, sound: Mastered) -> Details:
    faint = details.depth == "16" and 0 < sound.peak < TOO_QUIET_FOR_16_BITS
    return replace(details, depth="24") if faint else details


def save(path: Path, source: Source, details: Details, overwrite: bool) -> None:
    """In the format that the suffix says. Samples that fit it are left as they are."""
    kind = format_named(path.suffix, source.channels)
    source = at_rate(source, kind.nearest_rate(source.rate))
    sound = Mastered(source, Finish(), kind.ceiling(details.depth), true_peak=False)
    write_audio(path, kind, sound, deep_enough(details, sound), overwrite)


def write_audio(
    path: Path,
    kind: Format,
    sound: Mastered,
    details: Details,
    overwrite: bool,
    video: AudioFile | None = None,
) -> list[str]:
    """A format for video gets the other tracks of `video`. Returns what it had no place for."""
    with staged(path, overwrite, details.access) as draft:
        try:
            for _ in range(MOST_TRIES):
                track, left_out = _mux(draft, kind, sound, details, video)
                if not kind.kbps_per_channel or sound.holds_in(
                    partial(AudioFile, draft, track=track)
                ):
                    break
        except av.FFmpegError as error:
            raise TimbrelError(f"cannot write {path.name}: {error.strerror}") from None
        if kind.container == "wav":
            with draft.open("r+b") as file:
                riff.append(file, [*cue_chunks(details.chapters, sound.rate), *details.chunks])
        return left_out + _missing(details, draft)


def _mux(
    path: Path, kind: Format, sound: Source, details: Details, video: AudioFile | None
) -> tuple[int, list[str]]:
    """Returns the sound's number among the sound tracks, and the tracks that were left out."""
    # FFmpeg writes the file itself: through a Python file, PyAV prints each failed write.
    with create_container(f"file:{path}", kind, sound.rate, details) as made, ExitStack() as opened:
        add_sound = partial(add_track, made, kind, sound.rate, sound.channels, details)
        if video and kind.video:
            media = opened.enter_context(open_path(video.path, video.track))
            remux = Remux(*media, made, add_sound)
            track, others, start_s = remux.sound, remux.packets(), video.reading.start_s or 0
        else:
            remux, track, others, start_s = None, add_sound(), iter(()), 0
        made.mux(add_covers(made, kind, details))
        own = packets(track, sound.blocks(), start_s)
        for packet in heapq.merge(others, own, key=lambda each: seconds(each.dts, each)):
            made.mux(packet)
        number = sum(each.index <= track.index for each in made.streams.audio)
    return number, remux.left_out if remux else []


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
