"""Saying what a restorer found in a recording, and what it did."""

from collections.abc import Iterator, Sequence

from timbrel.runtime.diagnostics.diagnosis import Diagnosis, Span, Track
from timbrel.runtime.restoration.guides import NETWORK, shares_of
from timbrel.runtime.restoration.options import Options
from timbrel.runtime.restoration.repairs import left_clipped

MOST_NAMED = 3
_SOUNDS = {"other": "other sound", "overlap": "overlapping talk", "whisper": "whispering"}


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def named_channels(numbers: Sequence[int]) -> str:
    return "channel" + "s" * (len(numbers) > 1) + " " + ", ".join(str(each + 1) for each in numbers)


def _places(spans: Sequence[Span]) -> str:
    stretches: list[list[float]] = []
    for span in spans:
        if not stretches or span.start - stretches[-1][1] > 1:
            stretches.append([span.start, span.end])
        stretches[-1][1] = span.end
    if len(stretches) > MOST_NAMED:
        return f"in {len(stretches)} places ({clock(sum(s.end - s.start for s in spans))} in all)"
    times = [(clock(start), clock(end)) for start, end in stretches]
    return " and ".join(f"at {a}" if a == b else f"from {a} to {b}" for a, b in times)


def _repairs(track: Track, options: Options) -> Iterator[str]:
    def fate(repair: str, done: str) -> str:
        return done if options.repairs(repair) else "left"

    for tone in track.tones[:MOST_NAMED]:
        name = "hum" if tone.harmonics else "whistle"
        yield f"{tone.hz:.{bool(tone.harmonics):d}f} Hz {name} {fate(name, 'removed')}"
    if track.clicks:
        yield f"{track.clicks} click{'s' * (track.clicks > 1)} {fate('clicks', 'repaired')}"
    if track.clipped:
        done = fate("clipping", "mended" + " outside music" * bool(left_clipped(track, options)))
        yield f"{max(track.clipped, 1e-4):.2%} of the samples were clipped, and {done}"


def _sounds(track: Track, options: Options) -> Iterator[str]:
    if track.speech_db is None:
        yield "no speech found"
    else:
        under = round(track.speech_db - (track.noise_db or -200))
        noise = f", with noise {under} dB under it" if 0 < under < 50 else ""
        yield f"speech {'cleaned' if options.conservative else 'restored'}{noise}"
    spans = [span for span in track.timeline if shares_of(span, False) != NETWORK]
    for kind in dict.fromkeys(span.kind for span in spans):
        fate = "removed" if options.isolate and kind not in ("overlap", "whisper") else "kept"
        yield f"{_SOUNDS.get(kind, kind)} {fate} {_places([s for s in spans if s.kind == kind])}"


def account(diagnosis: Diagnosis, options: Options) -> list[str]:
    """A line for each track."""
    lines, channels = [], diagnosis.channels
    for track in diagnosis.tracks:
        parts = list(_repairs(track, options))
        if dead := [each for each in channels.dead if each in track.channels]:
            parts.append(f"{named_channels(dead)} dead")
        if inverted := [each for each in channels.inverted if each in track.channels]:
            mended = options.repairs("polarity")
            parts.append(
                f"{named_channels(inverted)} inverted, and {'mended' if mended else 'left'}"
            )
        if not options.fix:
            parts += _sounds(track, options)
        elif options.repairs("noise"):
            parts.append("steady noise turned down")
        whose = f"{named_channels(track.channels)}: " * (len(diagnosis.tracks) > 1)
        lines.append(whose + ("; ".join(parts) or "found nothing to repair"))
    return lines if options.strength else []
