"""Diagnoses as a table, CSV or JSON. Channels are counted from 1 here."""

import json
from dataclasses import asdict
from typing import Any

from timbrel import tables
from timbrel.runtime.diagnostics.diagnosis import Diagnosis, Track

FORMAT = 1
TIMED = ("speech", "music", "singing", "other", "overlap", "whisper", "silence")
NARROW = {"rate", "hum_db", "whistle_db", "singing_s", "overlap_s", "whisper_s", "silence_s"}


def _figures(track: Track) -> dict[str, Any]:
    speech, noise, seconds = track.speech_db, track.noise_db, track.seconds_of()
    figures: dict[str, Any] = {
        "speech_db": speech,
        "noise_db": noise,
        "snr_db": None if speech is None or noise is None else speech - noise,
        "bandwidth_hz": round(track.bandwidth_hz),
    }
    for name in ("hum", "whistle"):
        tone = next((each for each in track.tones if bool(each.harmonics) == (name == "hum")), None)
        figures |= {f"{name}_hz": tone and tone.hz, f"{name}_db": tone and tone.db}
    figures |= {"clicks": track.clicks, "clipped_percent": 100 * track.clipped}
    return figures | {f"{kind}_s": float(seconds[kind]) for kind in TIMED}


def _whole(diagnosis: Diagnosis) -> dict[str, Any]:
    relation = diagnosis.channels.relation
    return {"seconds": diagnosis.seconds, "rate": diagnosis.rate, "relation": relation}


def _cell(name: str, value: Any) -> str:
    digits = 3 if name == "clipped_percent" else 2 if name == "hum_hz" else 1
    return (
        "" if value is None else f"{value:.{digits}f}" if isinstance(value, float) else str(value)
    )


def _rows(files: dict[str, Diagnosis], left_out: set[str]) -> list[list[str]]:
    """One for each track."""
    records = [
        {"file": name, "channels": " ".join(str(each + 1) for each in track.channels)}
        | _whole(diagnosis)
        | _figures(track)
        for name, diagnosis in files.items()
        for track in diagnosis.tracks
    ]
    names = [name for name in records[0] if name not in left_out]
    return [names, *([_cell(name, record[name]) for name in names] for record in records)]


def record(diagnosis: Diagnosis) -> dict[str, Any]:
    tracks = [
        {"channels": [each + 1 for each in track.channels]}
        | _figures(track)
        | {
            "noise_octaves_db": track.noise_spectrum(diagnosis.rate),
            "tones": [tone._asdict() for tone in track.tones],
            "timeline": list(map(asdict, track.timeline)),
        }
        for track in diagnosis.tracks
    ]
    odd = {"dead": diagnosis.channels.dead, "inverted": diagnosis.channels.inverted}
    numbered = {name: [each + 1 for each in numbers] for name, numbers in odd.items()}
    return _whole(diagnosis) | numbered | {"tracks": tracks}


def as_json(content: dict[str, Any]) -> str:
    rounded = json.loads(json.dumps(content), parse_float=lambda text: round(float(text), 3))
    return json.dumps(rounded, indent=2) + "\n"


def written(files: dict[str, Diagnosis], format_name: str) -> str:
    if format_name == "json":
        return as_json({"format": FORMAT, "files": {n: record(d) for n, d in files.items()}})
    if format_name == "csv":
        return tables.comma_separated(_rows(files, set()))
    return tables.aligned(_rows(files, NARROW))
