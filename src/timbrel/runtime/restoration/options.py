"""How far a restorer goes."""

from collections.abc import Iterable
from dataclasses import dataclass

from timbrel.errors import TimbrelError

REPAIRS = ("hum", "whistle", "clicks", "clipping", "noise", "polarity")
RATES = range(8000, 192001)
_OTHER_NAMES = {"buzz": "hum", "whine": "whistle", "whistles": "whistle", "hiss": "noise"}
_OTHER_NAMES |= {"click": "clicks", "crackle": "clicks", "clip": "clipping", "declip": "clipping"}


def checked_repairs(names: Iterable[str] | str) -> tuple[str, ...]:
    """The names in their standard form and order. Commas and spaces part them too."""
    words = (names if isinstance(names, str) else ",".join(names)).lower().replace(",", " ").split()
    wanted = {_OTHER_NAMES.get(word, word) for word in words}
    if not wanted or wanted - set(REPAIRS):
        unknown = min(wanted - set(REPAIRS), default="")
        raise TimbrelError(f"no repair {unknown!r}; choose from {', '.join(REPAIRS)}")
    return tuple(name for name in REPAIRS if name in wanted)


@dataclass(frozen=True)
class Options:
    strength: float = 1.0
    isolate: bool = False  # removes music and all else that is not speech
    conservative: bool = False  # only takes away
    fix: tuple[str, ...] | None = None  # only these repairs, and no network
    rate: int | None = None  # the output's

    def __post_init__(self) -> None:
        if not 0 <= self.strength <= 1:
            raise TimbrelError(f"the strength must be from 0 to 1, not {self.strength}")
        if self.rate is not None and self.rate not in RATES:
            raise TimbrelError(f"the rate must be {RATES[0]} to {RATES[-1]} Hz, not {self.rate}")
        if self.fix and self.isolate:
            raise TimbrelError("--fix makes only the repairs that it names, so it cannot --isolate")

    def repairs(self, name: str) -> bool:
        return self.strength > 0 and name in (self.fix or REPAIRS)
