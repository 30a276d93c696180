"""The one exception that Timbrel raises for bad input, and the one warning."""

from collections.abc import Iterator
from contextlib import contextmanager


class TimbrelError(ValueError):
    """Something the user can put right. The message is one line that names the cause."""


class TimbrelWarning(UserWarning):
    """The work goes on, but not quite as the user may expect."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put the name of a file before any error raised inside."""
    try:
        yield
    except TimbrelError as error:
        raise TimbrelError(f"{subject}: {error}") from None


def explain(error: TimbrelError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def printable(text: str) -> str:
    """One line in which a control character, as from a file's name, is shown and not obeyed."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
