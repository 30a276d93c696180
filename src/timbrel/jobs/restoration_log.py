"""The record of one restoration, for an archive's files."""

import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from timbrel import __version__
from timbrel.bundle import Bundle
from timbrel.ranges import Range
from timbrel.runtime.diagnostics.diagnosis import Diagnosis
from timbrel.runtime.diagnostics.writers import as_json, record

FORMAT = 1


def described(path: Path, name: str) -> dict[str, str]:
    with path.open("rb") as file:
        return {"name": name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def log_text(
    files: dict[str, dict[str, str]],
    models: dict[str, Bundle],
    settings: dict[str, Any],
    diagnosis: Diagnosis,
    made_anew: tuple[Range, ...],
    notes: list[str],
) -> str:
    used = {job: {"name": b.name, "crc32": f"{b.checksum:08x}"} for job, b in models.items()}
    plain = json.loads(json.dumps(settings), parse_constant=lambda _: None)
    return as_json(
        {
            "format": FORMAT,
            "timbrel": __version__,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            **files,
            "models": used,
            "settings": plain,
            "diagnosis": record(diagnosis),
            "made_anew": [{"start": start, "end": end} for start, end in made_anew],
            "notes": notes,
        }
    )
