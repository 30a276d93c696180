"""Scores as a table, JSON or CSV."""

import json

from timbrel.evaluation.measures import Scores, means
from timbrel.tables import aligned, comma_separated


def _rows(files: dict[str, Scores], digits: int) -> list[list[str]]:
    mean = means(list(files.values()))
    return [["file", *mean]] + [
        [name, *("" if value is None else f"{value:.{digits}f}" for value in scores.values())]
        for name, scores in [*files.items(), ("mean", mean)]
    ]


def as_table(files: dict[str, Scores]) -> str:
    return aligned(_rows(files, 3))


def as_json(files: dict[str, Scores]) -> str:
    return json.dumps({"files": files, "mean": means(list(files.values()))}, indent=2) + "\n"


def as_csv(files: dict[str, Scores]) -> str:
    return comma_separated(_rows(files, 6))


WRITERS = {"table": as_table, "json": as_json, "csv": as_csv}
