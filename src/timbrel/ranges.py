"""Stretches of time, as people type them and as Audacity's label files hold them."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from timbrel.documents import read_text
from timbrel.errors import TimbrelError

type Range = tuple[float, float]  # in seconds
type Given = str | os.PathLike[str] | Sequence[float]

FADE_S = 0.02
_TIME = r"(?:\d+:){0,2}\d+(?:[.,]\d*)?|\.\d+"
_RANGE = re.compile(rf"\s*({_TIME})?\s*[-\u2013\u2014]\s*({_TIME}|end)?\s*", re.IGNORECASE)
_LABEL = re.compile(rf"\s*({_TIME})[\t ;]+({_TIME})(?:[\t ;].*)?")


def _seconds(time: str) -> float:
    parts = [float(part) for part in reversed(time.replace(",", ".").split(":"))]
    if any(part >= 60 for part in parts[:-1]):
        raise TimbrelError(f"{time} is no time; write it as 75, 1:15 or 0:01:15")
    return sum(part * 60**place for place, part in enumerate(parts))


def checked_range(given: Given) -> Range:
    """From a pair of seconds, or text such as `41:10-43:00`. An end may be left open."""
    if isinstance(given, Sequence) and not isinstance(given, str) and len(given) == 2:
        start, end = map(float, given)
    elif (found := _RANGE.fullmatch(str(given))) and any(found.groups()):
        start = _seconds(found[1] or "0")
        end = _seconds(found[2]) if found[2] and found[2].lower() != "end" else np.inf
    else:
        raise TimbrelError(f"{given} is no range of time; write it as 0-14 or 41:10-43:00")
    if not 0 <= start < end:
        raise TimbrelError(f"the range {given} must start at 0 or later, and end after it starts")
    return start, end


def _labels(path: Path) -> list[Range]:
    """Point labels cover nothing. A line that starts with a backslash holds frequencies."""
    lines = [line for line in read_text(path).splitlines() if line.strip()[:1] not in ("", "\\")]
    ranges = []
    for number, line in enumerate(lines):
        if found := _LABEL.fullmatch(line):
            ranges.append((_seconds(found[1]), _seconds(found[2])))
        elif number or re.match(r"\s*\d", line):  # the first may be a title row
            raise TimbrelError(f"{path}: {line[:40]!r} is no label: start, end and text")
    if not (ranges := [checked_range(each) for each in ranges if each[0] != each[1]]):
        raise TimbrelError(f"{path}: no label in it covers any time")
    return ranges


def checked_ranges(given: Iterable[Given] | str | os.PathLike[str]) -> tuple[Range, ...]:
    """Each is a range, several with commas between, or a label file."""
    ranges: list[Range] = []
    for each in [given] if isinstance(given, str | os.PathLike) else given:
        if isinstance(each, str | os.PathLike) and Path(each).is_file():
            ranges += _labels(Path(each))
        elif isinstance(each, str) and not _RANGE.fullmatch(each):
            ranges += map(checked_range, re.split(r"[,;]", each))
        else:
            ranges.append(checked_range(each))
    return joined(ranges)


def joined(ranges: Iterable[Range], gap_s: float = 0) -> tuple[Range, ...]:
    """In order, with any that are no more than `gap_s` apart made one."""
    found: list[Range] = []
    for start, end in sorted(ranges):
        if found and start - found[-1][1] <= gap_s:
            start, end = found[-1][0], max(end, found.pop()[1])
        found.append((start, end))
    return tuple(found)


def without(ranges: Iterable[Range], holes: Iterable[Range]) -> tuple[Range, ...]:
    for first, last in holes:
        parts = (((start, min(end, first)), (max(start, last), end)) for start, end in ranges)
        ranges = [(start, end) for pair in parts for start, end in pair if start < end]
    return tuple(ranges)


def as_labels(ranges: Iterable[Range], text: str) -> str:
    return "".join(f"{start:.6f}\t{end:.6f}\t{text}\n" for start, end in ranges)


def with_ranges_of(
    original: np.ndarray, changed: np.ndarray, ranges: Sequence[Range], first: int, rate: int
) -> np.ndarray:
    """`changed`, but exactly `original` within the ranges, with fades outside them.

    Both are (channels, samples) from the sample `first` on.
    """
    start_s, end_s = first / rate - FADE_S, (first + changed.shape[1]) / rate + FADE_S
    if not (near := [(start, end) for start, end in ranges if start < end_s and end > start_s]):
        return changed
    time = (first + np.arange(changed.shape[1])) / rate
    outside = np.min([np.maximum(start - time, time - end) for start, end in near], axis=0)
    return original + (outside / FADE_S).clip(0, 1).astype(np.float32) * (changed - original)
