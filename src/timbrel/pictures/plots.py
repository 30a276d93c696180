"""Drawing spectrograms and alignments."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from timbrel.errors import TimbrelError, printable
from timbrel.pictures.survey import Survey

FORMATS = ("png", "jpg", "svg", "pdf")
MOST_PANELS = 24
RANGE_DB = 85
PITCH_HZ = (50, 600)


def spectrograms(panels: Sequence[tuple[str, Survey]]) -> Figure:
    """Titled spectrograms that share their scales of time, frequency and level."""
    rows = len(panels)
    figure = Figure(figsize=(11, 0.5 + 2.5 * rows), layout="constrained")
    grid = figure.subplots(rows, 1, sharex=True, sharey=True, squeeze=False)
    loudest = max(-60, *(each.decibels.max() for _, each in panels))
    for axes, (title, each) in zip(grid.flat, panels, strict=True):
        image = axes.imshow(
            each.decibels.T,
            origin="lower",
            aspect="auto",
            extent=(0, each.seconds, 0, each.rate / 2000),
            cmap="magma",
            vmin=loudest - RANGE_DB,
            vmax=loudest,
        )
        axes.set_title(printable(title), loc="left", parse_math=False)
        axes.set(ylabel="kHz", xlabel="seconds", facecolor="0.85")
        axes.label_outer()
        if len(each.pitch):
            right = axes.twinx()
            right.plot(np.linspace(0, each.seconds, len(each.pitch)), each.pitch, "cyan", lw=1.2)
            right.set(ylim=PITCH_HZ, ylabel="pitch, Hz")
    grid[0, 0].set_xlim(0, max(each.seconds for _, each in panels))
    grid[0, 0].set_ylim(0, max(each.rate for _, each in panels) / 2000)
    figure.colorbar(image, ax=grid, label="dBFS", aspect=15 * rows, pad=0.01)
    return figure


def alignment(seconds: np.ndarray, symbols: Sequence[str], places: np.ndarray) -> Figure:
    """Which of the symbols is being said at each of the times."""
    figure = Figure(figsize=(11, min(30, 1.5 + 0.11 * len(symbols))), layout="constrained")
    axes = figure.subplots()
    axes.step(seconds, places, where="post")
    shown = range(0, len(symbols), 1 + len(symbols) // 260)
    axes.set_yticks(shown, [symbols[place] for place in shown], fontsize=7)
    axes.set(xlabel="seconds", ylim=(-1, len(symbols)), title="Cotatron's alignment")
    axes.grid(alpha=0.2)
    return figure


def checked_format(suffix: str) -> str:
    if (name := suffix.lower().lstrip(".").replace("jpeg", "jpg")) not in FORMATS:
        raise TimbrelError(f"a picture's name must end in one of: {', '.join(FORMATS)}")
    return name


def encoded(figure: Figure, format_name: str = "png") -> bytes:
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a title may be in a script that the font lacks
        figure.savefig(picture, format=format_name, dpi=100)
    return picture.getvalue()
