"""The one exception that Timbrel raises for bad input."""


class TimbrelError(ValueError):
    """Something the user can put right. The message is one line that names the cause."""
