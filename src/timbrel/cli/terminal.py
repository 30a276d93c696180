"""Messages and progress. Both go to standard error, which leaves standard output to results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from timbrel.errors import printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def progress_bar(quiet: bool = False) -> Iterator[Callable[[float, str], None]]:
    """Yield a function of (share done, label). The bar shows only on a terminal."""
    if quiet or not sys.stderr.isatty():
        yield lambda share, label: None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn())
    label_column = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(
        *columns, label_column, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, label: bar.update(task, completed=share, description=printable(label))
