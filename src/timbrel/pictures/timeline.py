"""A diagnosis as HTML: for each track, its figures and a coloured bar of its timeline."""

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


def _figures(track: Track) -> str:
    levels = {"speech": track.speech_db, "noise": track.noise_db}
    found = [f"{name} at {db:.0f} dBFS" for name, db in levels.items() if db is not None]
    found.append(f"sound up to {track.bandwidth_hz / 1000:.1f} kHz")
    found += [f"{t.hz:.0f} Hz {'hum' if t.harmonics else 'whistle'}" for t in track.tones[:3]]
    found += [f"{track.clicks} clicks"] * bool(track.clicks)
    found += [f"{track.clipped:.2%} clipped"] * bool(track.clipped)
    return ", ".join(found)


def findings(diagnosis: Diagnosis) -> str:
    parts: list[str] = []
    for track in diagnosis.tracks:
        whose = f" of {named_channels(track.channels)}" * (len(diagnosis.tracks) > 1)
        parts += (
            f"<p>Diagnosis{whose}: {_figures(track)}.</p>",
            _timeline(track, f"Timeline{whose}"),
        )
    return "".join(parts)
