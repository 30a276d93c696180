"""One HTML page that holds its own players, spectrograms and figures."""

import base64
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import numpy as np

from timbrel.audio.buffer import Audio
from timbrel.audio.mono import mono_pieces
from timbrel.audio.read import AudioFile
from timbrel.errors import printable
from timbrel.files import access_of, staged
from timbrel.pictures.plots import encoded, spectrograms
from timbrel.pictures.survey import survey
from timbrel.pictures.timeline import timelines
from timbrel.runtime.diagnostics.diagnosis import Diagnosis

MOST_HEARD, EXCERPT_S = 30, 30  # entries with players and pictures, and the length of each

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h2 { overflow-wrap: anywhere } img { max-width: 100% } div { overflow-x: auto }
table { border-collapse: collapse } audio { height: 2em; vertical-align: middle }
th, td { padding: .3em .6em; text-align: right; border-bottom: 1px solid #ccc }
th:first-child { text-align: left }
</style>"""

Figures = Mapping[str, float | None]


@dataclass(frozen=True)
class Entry:
    name: str
    recordings: Mapping[str, Path] = field(default_factory=dict)  # by what each is, as "restored"
    notes: Sequence[str] = ()
    diagnosis: Diagnosis | None = None


def _text(words: str) -> str:
    return escape(printable(words))


def _embedded(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _table(rows: Mapping[str, Figures], digits: int, last: Sequence[str] = ()) -> str:
    """`last` is markup for one more cell in each row."""
    lines = ["".join(f"<th>{_text(name)}" for name in ["", *next(iter(rows.values()))])]
    for number, (name, figures) in enumerate(rows.items()):
        cells = ["-" if value is None else f"{value:.{digits}f}" for value in figures.values()]
        cells += last[number : number + 1]
        lines.append(f"<th>{_text(name)}" + "".join(f"<td>{cell}" for cell in cells))
    return f"<div><table>{''.join(f'<tr>{line}' for line in lines)}</table></div>"


def _excerpt(path: Path) -> Audio:
    file = AudioFile(path, salvage=True)  # the job has already said what was lost
    piece = next(mono_pieces(file, file.rate, EXCERPT_S))[: EXCERPT_S * file.rate]
    return Audio(piece.astype(np.float32), file.rate)


def _player(audio: Audio) -> str:
    with tempfile.TemporaryDirectory() as folder:
        audio.save(path := Path(folder, "excerpt.mp3"))
        return f'<audio controls src="{_embedded("audio/mpeg", path.read_bytes())}"></audio>'


def _heard(recordings: Mapping[str, Path]) -> str:
    excerpts = {name: _excerpt(path) for name, path in recordings.items()}
    surveys = {name: survey(each) for name, each in excerpts.items()}
    picture = _embedded("image/jpeg", encoded(spectrograms(list(surveys.items())), "jpg"))
    figures = {name: each.figures() for name, each in surveys.items()}
    players = list(map(_player, excerpts.values()))
    return f'{_table(figures, 1, players)}<img alt="Spectrograms" src="{picture}">'


def write_report(
    path: Path, title: str, entries: Sequence[Entry], scores: Mapping[str, Figures] | None = None
) -> None:
    heard = [file for entry in entries for file in entry.recordings.values() if file.is_file()]
    with staged(path, access=access_of(*heard)) as draft, draft.open("w", encoding="utf-8") as page:
        page.write(f"{_HEAD}<title>{_text(title)}</title><h1>{_text(title)}</h1>")
        page.write(_table(scores, 3) if scores else "")
        page.write(
            f"<p>Players, pictures and levels cover the first {EXCERPT_S} seconds of up to "
            f"{MOST_HEARD} files. The players hold mono MP3 copies.</p>"
        )
        room = MOST_HEARD
        for entry in entries:
            page.write(f"<h2>{_text(entry.name)}</h2>")
            page.writelines(f"<p>{_text(note)}</p>" for note in entry.notes)
            page.write(timelines(entry.diagnosis) if entry.diagnosis else "")
            if entry.recordings and room:
                page.write(_heard(entry.recordings))
                room -= 1
