"""Turning English as it is written into the words that are said."""

import re
from collections.abc import Callable

from anyascii import anyascii
from num2words import num2words

_TITLES = {
    **{"mr": "mister", "mrs": "missus", "ms": "miz", "dr": "doctor", "prof": "professor"},
    **{"jr": "junior", "sr": "senior", "lt": "lieutenant", "sgt": "sergeant", "capt": "captain"},
    **{"etc": "et cetera", "vs": "versus", "ltd": "limited", "mt": "mount", "dept": "department"},
    **{"km": "kilometers", "kg": "kilograms", "cm": "centimeters", "mph": "miles per hour"},
}
_WITH_A_STOP = {  # these are words too
    **{"gen": "general", "col": "colonel", "rev": "reverend", "hon": "honorable", "co": "company"},
    **{"maj": "major", "gov": "governor", "esq": "esquire", "ave": "avenue", "rd": "road"},
    **{"e.g": "for example", "i.e": "that is", "feb": "february", "aug": "august"},
    **{"sept": "september", "oct": "october", "nov": "november", "dec": "december"},
}
_SIGNS = {"&": "and", "%": "percent", "+": "plus", "=": "equals", "@": "at", "°": "degrees"}
_SIGNS |= {"½": "and a half", "¼": "and a quarter", "¾": "and three quarters"}
_MONEY = {"$": ("dollar", "cents"), "£": ("pound", "pence"), "€": ("euro", "cents")}


def _digits(digits: str) -> str:
    return " ".join(num2words(int(each)) for each in digits)


def _whole(digits: str) -> str:
    if len(digits) > 15 or (len(digits) > 1 and digits[0] == "0"):
        return _digits(digits)
    return num2words(int(digits)).replace(",", "")


def _number(text: str) -> str:
    whole, *decimals = text.replace(",", "").split(".")
    return " point ".join([_whole(whole), *map(_digits, decimals)])


def _money(match: re.Match[str]) -> str:
    (unit, small), amount, scale = _MONEY[match[1]], match[2], match[3] or ""
    whole, _, part = amount.partition(".")
    if len(part) == 2 and not scale:
        amount, scale = whole, ""
    plural = "" if amount == "1" and not scale else "s"
    change = f"{_whole(str(int(part)))} {small}" if amount == whole and part.strip("0") else ""
    return (
        change if amount == "0" and change else f"{_number(amount)}{scale} {unit}{plural} {change}"
    )


def _time(match: re.Match[str]) -> str:
    minutes = int(match[2])
    said = "o'clock" if minutes == 0 else "oh " * (minutes < 10) + _whole(str(minutes))
    return f"{_whole(str(int(match[1])))} {said}"


def _year(match: re.Match[str]) -> str:
    said = num2words(int(match[1]), to="year")
    return re.sub("ys$", "ies", said + "s") if match[2] else said


_NUMBER = r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)*"
type _Rule = tuple[str, Callable[[re.Match[str]], str]]
_BEFORE_ASCII: list[_Rule] = [
    (r"([$£€]) ?([0-9]+(?:,[0-9]{3})*(?:\.[0-9]{1,9})?)( (?:thousand|[mb]illion))?", _money),
    (f"[{''.join(_SIGNS)}]", lambda match: _SIGNS[match[0]]),
    (r"\bSt\b\.?(?= [A-Z])", lambda match: "saint"),
    ("[—–]|--", lambda match: ","),  # noqa: RUF001
]
_RULES: list[_Rule] = [
    (r"(?<![\w.])-(?=\d)", lambda match: "minus"),
    (r"\b(\d\d?):([0-5]\d)\b", _time),
    (r"\b(\d{1,9})(?:st|nd|rd|th)\b", lambda match: num2words(int(match[1]), to="ordinal")),
    (r"(?<![\d.,])\b(1[1-9]\d\d|20\d\d)('?s)?\b(?![.,]\d)", _year),
    (r"\b([2-9]0)'?s\b", lambda match: _whole(match[1])[:-1] + "ies"),
    (r"\bno\.(?= ?\d)|#(?=\d)", lambda match: "number"),
    (_NUMBER, lambda match: _number(match[0])),
    (rf"\b({'|'.join(_TITLES)})\b\.?", lambda match: _TITLES[match[1]]),
    (rf"\b({'|'.join(map(re.escape, _WITH_A_STOP))})\.", lambda match: _WITH_A_STOP[match[1]]),
    (r"\bst\b\.?", lambda match: "street"),
    (r"\b(?:[a-z]\.){2,}", lambda match: match[0].replace(".", " ")),
]


def _rewritten(text: str, rules: list[_Rule]) -> str:
    for pattern, say in rules:
        text = re.sub(pattern, lambda match: f" {say(match)} ", text)  # noqa: B023
    return text


def spoken(text: str) -> list[tuple[str, str]]:
    """Each word in lower-case letters, with the mark that follows it, or else a space."""
    plain = _rewritten(anyascii(_rewritten(text, _BEFORE_ASCII)).lower(), _RULES)
    found = re.findall(r"([a-z]+(?:'[a-z]+)*)([^a-z]*)", plain.replace(";", ":"))
    return [(word, next((mark for mark in "?!.:," if mark in gap), " ")) for word, gap in found]
