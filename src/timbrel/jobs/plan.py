"""Deciding which output each input gets."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from timbrel.audio.formats import FORMATS
from timbrel.audio.recognise import is_audio
from timbrel.errors import TimbrelError
from timbrel.files import find_files, folded, refuse_originals
from timbrel.jobs.io import PIPE
from timbrel.jobs.job import Job
from timbrel.jobs.vocoding import MakeMel
from timbrel.mels.storage import MEL_SUFFIXES

STANDARD_INPUT = Path("/dev/stdin")  # it may be a file
EXTRA_SUFFIXES = {"removed": ".wav", "log": ".json", "labels": ".txt"}


@dataclass(frozen=True)
class Item:
    source: Path
    output: Path
    suffix: str
    resumable: bool = False  # an output that this same work made earlier counts as done
    extras: Mapping[str, Path] = field(default_factory=dict)  # further outputs, by their options

    def anywhere(self) -> "Item":
        extras = {name: path.absolute() for name, path in self.extras.items()}
        source, output = self.source.absolute(), self.output.absolute()
        return replace(self, source=source, output=output, extras=extras)


def plan(
    job: Job,
    inputs: Sequence[Path],
    output: Path,
    format_name: str | None,
    extras: Mapping[str, Path] | None = None,
) -> list[Item]:
    """One file goes to the file `output`. Anything more is mirrored in the folder `output`.

    Each of the `extras` is likewise a file or a folder.
    """
    extras = extras or {}
    items = [
        replace(item, extras={name: _extra(item, output, name, extras[name]) for name in extras})
        for item in _items(job, inputs, output, format_name)
    ]
    read = [STANDARD_INPUT if item.source == PIPE else item.source for item in items]
    for place in job.references():
        read += find_files(place, is_audio) if place.is_dir() else [place]
    written = [path for item in items for path in (item.output, *item.extras.values())]
    refuse_originals((path for path in written if path != PIPE), read)
    if extras and len({folded(path.resolve()) for path in written}) < len(written):
        raise TimbrelError(
            f"-o and --{' and --'.join(extras)} must each have their own name, which for several "
            "inputs is a folder"
        )
    return items


def _extra(item: Item, output: Path, name: str, place: Path) -> Path:
    suffix, given = EXTRA_SUFFIXES[name], place.suffix.lower()
    if given[1:] in FORMATS if name == "removed" else given == suffix:
        return place
    if not item.resumable:
        raise TimbrelError(f"--{name} {place}: the name must end in {suffix}")
    return place / item.output.relative_to(output).with_suffix(suffix)


def _items(job: Job, inputs: Sequence[Path], output: Path, format_name: str | None) -> list[Item]:
    asked = _checked_suffix(job, format_name) if format_name else None
    for path in inputs:
        if path != PIPE and not path.exists(follow_symlinks=False):
            raise TimbrelError(f"{path}: no such file or folder")
    lone = len(inputs) == 1 and not inputs[0].is_dir()
    if output == PIPE:
        if not lone:
            raise TimbrelError("standard output takes one input file, not several")
        return [Item(inputs[0], PIPE, asked or job.default_suffix(Path("any.wav")))]
    if lone and output.suffix and not output.is_dir():
        suffix = _checked_suffix(job, output.suffix)
        if asked not in (None, suffix):
            raise TimbrelError(f"--format {format_name} contradicts the name {output}")
        return [Item(inputs[0], output, suffix)]
    if PIPE in inputs:
        raise TimbrelError("standard input must be the only input, and -o must name a file")
    if output.is_file() or (not output.exists() and output.suffix.lower()[1:] in FORMATS):
        raise TimbrelError(f"{output}: with a folder or several inputs, -o must be a folder")
    return _mirrored(job, inputs, output, asked)


def _checked_suffix(job: Job, name: str) -> str:
    known = sorted(MEL_SUFFIXES) if isinstance(job, MakeMel) else [f".{key}" for key in FORMATS]
    if (suffix := "." + name.lower().lstrip(".")) not in known:
        raise TimbrelError(f"cannot write {suffix} files here; choose from {', '.join(known)}")
    return suffix


def _mirrored(job: Job, inputs: Sequence[Path], output: Path, asked: str | None) -> list[Item]:
    places: dict[Path, Path] = {}
    for root in inputs:
        if not root.is_dir():
            places[root] = Path(root.name)
            continue
        if root.resolve() == output.resolve() and job.reads_its_own_kind:
            raise TimbrelError(f"{output}: the output folder must not be the input folder")
        top = Path(root.resolve().name if len(inputs) > 1 else "")
        found = find_files(root, job.reads, skip=output)
        places |= {path: top / path.relative_to(root) for path in found}
    if not places:
        raise TimbrelError(f"found nothing to read in {', '.join(map(str, inputs))}")

    suffixes = {source: asked or job.default_suffix(source) for source in places}
    stems = Counter(folded(place.with_suffix("")) for place in places.values())
    taken = {key for key, count in stems.items() if count == 1}
    items = []
    for source, place in places.items():
        name = place.stem
        if stems[folded(place.with_suffix(""))] > 1:  # a.wav and a.mp3 become a-wav and a-mp3
            name += place.suffix.lower().replace(".", "-")
            while folded(place.parent / name) in taken:
                name += "_"
            taken.add(folded(place.parent / name))
        target = output / place.parent / f"{name}{suffixes[source]}"
        items.append(Item(source, target, suffixes[source], resumable=True))
    return items
