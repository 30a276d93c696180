"""Print the manual's tables of scores. It needs the `recipes` extra.

python benchmarks/quality.py SETS [--only restore] [--model FOLDER]

SETS holds the folders vocode/, restore/ and convert/, or some of them. Each folder in those is a
set, as timbrel/evaluation/sets.py describes.
"""

import argparse
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import timbrel
from timbrel.evaluation.measures import Scores, means
from timbrel.evaluation.sets import COLUMNS, score_output, score_set
from timbrel.runtime.conversion.reference import sampled_voices

type Rows = Iterator[tuple[str, str, Scores]]  # the set, the system, and its scores

VOCODER_SETTINGS = [
    *(("vocos", quality) for quality in ("fast", "balanced", "best")),
    *((preset, "balanced") for preset in ("bigvgan", "hifigan", "tacotron2")),
]


def sets_in(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.glob("*/input"))


def vocode(root: Path, model: str | None) -> Rows:
    columns = ("mos", "pesq", "stoi")
    for folder in sets_in(root / "vocode"):
        yield folder.name, "Input", score_set(folder, lambda audio, _: audio, ["mos"])
        for preset, quality in VOCODER_SETTINGS:
            vocoder = timbrel.Vocoder(model or "vocoder", quality)

            def system(audio, voice, vocoder=vocoder, preset=preset):
                return vocoder(timbrel.mel(audio, preset))

            yield folder.name, f"`{preset}`, `{quality}`", score_set(folder, system, columns, True)


def restore(root: Path, model: str | None) -> Rows:
    restorer = timbrel.Restorer(model or "restorer")
    careful = timbrel.Restorer(model or "restorer", conservative=True)
    for folder in sets_in(root / "restore"):
        columns = COLUMNS if (folder / "clean").is_dir() else ["mos"]
        yield folder.name, "Input", score_set(folder, lambda audio, _: audio, columns)
        yield folder.name, "Restored", score_set(folder, lambda audio, _: restorer(audio))
        yield folder.name, "`--conservative`", score_set(folder, lambda audio, _: careful(audio))
    for folder in sets_in(root / "vocode"):  # clean speech, which should come back as it was
        scores = score_set(folder, lambda audio, _: restorer(audio), is_clean=True)
        yield folder.name, "Restored", scores


def _cotatron(folder: Path) -> Scores:
    """Each input in the next named voice, against Timbrel's own recording of that voice."""
    rows = []
    inputs = map(timbrel.load, sorted((folder / "input").iterdir()))
    for audio, (name, recording) in zip(inputs, cycle(sampled_voices().items()), strict=False):
        output = timbrel.Converter(name, "cotatron")(audio)
        rows.append(score_output(output, audio, voice=timbrel.load(recording)))
    return means(rows)


def convert(root: Path, model: str | None) -> Rows:
    def system(audio, voice):
        return timbrel.Converter(voice, model or "converter")(audio)

    for folder in sets_in(root / "convert"):
        yield folder.name, "Input", score_set(folder, lambda audio, _: audio, ["mos", "target"])
        yield folder.name, "`converter`", score_set(folder, system)
        if not model:
            yield folder.name, "`cotatron`", _cotatron(folder)


def print_table(rows: Rows) -> None:
    table = list(rows)
    columns = [name for name in COLUMNS if any(name in scores for *_, scores in table)]
    print("| Set | | " + " | ".join(columns) + " |\n" + "|---" * (2 + len(columns)) + "|")
    for name, system, scores in table:
        digits = {column: 2 if column in ("mos", "pesq") else 3 for column in columns}
        cells = ["" if scores.get(c) is None else f"{scores[c]:.{digits[c]}f}" for c in columns]
        print(f"| {name} | {system} | " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    jobs = {job.__name__: job for job in (restore, vocode, convert)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", type=Path)
    parser.add_argument("--only", choices=jobs)
    parser.add_argument("--model", help="with --only: another model than the shipped one")
    options = parser.parse_args()
    names = [name for name in jobs if options.only in (None, name) and sets_in(options.sets / name)]
    if not names or (options.model and not options.only):
        parser.error("found no sets" if not names else "--model needs --only")
    for name in names:
        print(f"\n### {name.capitalize()}\n")
        print_table(jobs[name](options.sets, options.model))


if __name__ == "__main__":
    main()
