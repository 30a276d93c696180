"""One HTML page that holds its own players, spectrograms and figures."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from io import BytesIO
from pathlib import Path

from timbrel.audio.formats import FORMATS
from timbrel.audio.mono import mono_blocks
from timbrel.audio.pipes import write_pipe
from timbrel.audio.read import AudioFile
from timbrel.audio.source import Details
from timbrel.errors import printable
from timbrel.files import access_of, staged
from timbrel.pictures.plots import encoded, spectrograms
from timbrel.pictures.survey import survey
from timbrel.pictures.timeline import findings
from timbrel.runtime.diagnostics.diagnosis import Diagnosis

MOST_HEARD = 30  # entries with players and pictures
PLAYERS_MB, KBPS = 100, (96, 64, 48, 32)  # the players share the first, at the best of the others
PLAYER_RATE, MOST_PITCHED_S = 44100, 120

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h1, h2, p { overflow-wrap: anywhere } img, audio { width: 100% } div { overflow-x: auto }
table { border-collapse: collapse } p:has(audio) { margin: .5em 0 }
th, td { padding: .3em .4em; text-align: right; border-bottom: 1px solid #ccc }
th:first-child { text-align: left }
@media (max-width: 30em) { table { font-size: .7em } th, td { padding: .3em .15em } }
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


def _table(rows: Mapping[str, Figures], digits: int) -> str:
    lines = ["".join(f"<th>{_text(name)}" for name in ["", *next(iter(rows.values()))])]
    for name, figures in rows.items():
        cells = ["-" if value is None else f"{value:.{digits}f}" for value in figures.values()]
        lines.append(f"<th>{_text(name)}" + "".join(f"<td>{cell}" for cell in cells))
    return f"<div><table>{''.join(f'<tr>{line}' for line in lines)}</table></div>"


def _player(name: str, file: AudioFile, kbps: int) -> str:
    kind, made = replace(FORMATS["mp3"], kbps_per_channel=kbps), BytesIO()
    rate = min(file.rate, PLAYER_RATE, 500 * kbps)
    write_pipe(made, (block[None] for block in mono_blocks(file, rate)), kind, rate, 1, Details())
    source = _embedded("audio/mpeg", made.getvalue())
    return f'<p>{_text(name)}<audio controls preload="metadata" src="{source}"></audio></p>'


def _seen(files: Mapping[str, AudioFile]) -> str:
    surveys = {name: survey(each, each.seconds <= MOST_PITCHED_S) for name, each in files.items()}
    picture = _embedded("image/jpeg", encoded(spectrograms(list(surveys.items())), "jpg"))
    figures = {name: each.figures() for name, each in surveys.items()}
    return f'{_table(figures, 1)}<img alt="Spectrograms" src="{picture}">'


def write_report(
    path: Path, title: str, entries: Sequence[Entry], scores: Mapping[str, Figures] | None = None
) -> None:
    shown = {  # the job has already said what was lost
        id(entry): {name: AudioFile(each, salvage=True) for name, each in entry.recordings.items()}
        for entry in [each for each in entries if each.recordings][:MOST_HEARD]
    }
    heard = [file for files in shown.values() for file in files.values()]
    kilobits = 8000.0 * PLAYERS_MB
    seconds = sum(file.seconds for file in heard)
    kbps = next((each for each in KBPS if each * seconds <= kilobits), KBPS[-1])
    access = access_of(*(file.path for file in heard))
    with staged(path, access=access) as draft, draft.open("w", encoding="utf-8") as page:
        page.write(f"{_HEAD}<title>{_text(title)}</title><h1>{_text(title)}</h1>")
        page.write(_table(scores, 3) if scores else "")
        page.write(
            f"<p>Up to {MOST_HEARD} files have pictures and players, which cover all of each. "
            f"The players hold mono MP3 copies at up to {kbps} kbit/s.</p>"
        )
        for entry in entries:
            page.write(f"<h2>{_text(entry.name)}</h2>")
            page.writelines(f"<p>{_text(note)}</p>" for note in entry.notes)
            page.write(findings(entry.diagnosis) if entry.diagnosis else "")
            if files := shown.get(id(entry)):
                page.write(_seen(files))
                if (kilobits := kilobits - kbps * sum(each.seconds for each in files.values())) < 0:
                    page.write(f"<p>No players: they would pass {PLAYERS_MB} MB.</p>")
                else:
                    page.writelines(_player(name, each, kbps) for name, each in files.items())
