"""A recording's timeline as HTML: a coloured bar for each track, and a list of its spans."""

from timbrel.runtime.diagnostics.diagnosis import Diagnosis, Track
from timbrel.runtime.restoration.account import clock, named_channels

COLOURS = {
    "speech": "#0072b2",
    "overlap": "#56b4e9",
    "whisper": "#009e73",
    "music": "#e69f00",
    "singing": "#cc79a7",
    "other": "#d55e00",
    "silence": "#dddddd",
}


def _timeline(track: Track, title: str) -> str:
    bars, lines = [], []
    for span in track.timeline:
        words = f"{clock(span.start)} to {clock(span.end)}: {span.name}"
        style = f"flex:{span.end - span.start:.2f};background:{COLOURS[span.kind]}"
        bars.append(f'<span title="{words}" style="{style}"></span>')
        lines.append(f"<li>{words}")
    key = " ".join(
        f'<span style="color:{COLOURS[kind]}">&#9632;</span> {kind} {clock(seconds)}'
        for kind, seconds in track.seconds_of().items()
    )
    return (
        f'<div style="display:flex;height:1.5em">{"".join(bars)}</div>'
        f"<details><summary>{title}: {key}</summary><ul>{''.join(lines)}</ul></details>"
    )


def timelines(diagnosis: Diagnosis) -> str:
    several = len(diagnosis.tracks) > 1
    return "".join(
        _timeline(track, "Timeline" + f" of {named_channels(track.channels)}" * several)
        for track in diagnosis.tracks
    )
