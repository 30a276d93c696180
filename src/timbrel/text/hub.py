"""Loading a speech model through Transformers. Needs the `asr` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from timbrel.errors import TimbrelError


@contextmanager
def loading(name: str, kind: str) -> Iterator[None]:
    """Keep Transformers quiet, and turn its failure to load `name` into one line."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError):
        raise TimbrelError(f"cannot load {name!r} as a {kind} model, by name or folder") from None
