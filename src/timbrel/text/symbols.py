"""Cotatron's 105 symbols."""

import string
from collections.abc import Sequence

import numpy as np

_PHONES = (
    *("AA", "AE", "AH", "AO", "AW", "AY", "B", "CH", "D", "DH", "EH", "ER", "EY", "F", "G", "HH"),
    *("IH", "IY", "JH", "K", "L", "M", "N", "NG", "OW", "OY", "P", "R", "S", "SH", "T", "TH"),
    *("UH", "UW", "V", "W", "Y", "Z", "ZH"),
)
SYMBOLS = (
    "pad",
    "end",
    *string.ascii_letters,
    *"!'(),-.:~? ",
    *(f"@{p}" for p in _PHONES),
    "start",
)
IDS = {symbol: number for number, symbol in enumerate(SYMBOLS)}
PAD, END, START, SPACE = (IDS[name] for name in ("pad", "end", "start", " "))
# Whether each symbol stands between words, where a pause may be or not.
BETWEEN = np.array([not (each[0] == "@" or each in set(string.ascii_letters)) for each in SYMBOLS])

type Word = list[int]  # its phones or its letters, then the one symbol that follows it


def sequence(said: Sequence[Word]) -> np.ndarray:
    """(symbols,): the start, then the words, with the end in the place of the last mark."""
    inner = [symbol for word in said for symbol in word]
    return np.array([START, *inner[:-1], END], np.int64)
