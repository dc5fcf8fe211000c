"""How numbers, verdicts and users' text are worded, in the terminal and in the report alike."""

import math
import re
from typing import Any

SHORT_NAMES = {"kl": "KL", "squared_hellinger": "H", "total_variation": "TV", "chi_square": "χ²", "log": "ln"}

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text without the control characters by which it could drive a terminal or reorder its surroundings."""
    return _UNPRINTABLE.sub("\ufffd", text)


def number(value: Any, digits: int = 4) -> str:
    """A number to a few digits, a whole number in full, and nothing for None."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value + 0.0:.{digits}g}")


def ratio(value: float | None) -> str:
    """Measured/bound, with enough digits to show on which side of 1 it lies."""
    if value is None or not math.isfinite(value) or value == 1:
        return number(value)
    return number(value, min(8, max(3, 1 - math.floor(math.log10(abs(value - 1))))))


def with_error(value: float | None, error: float | None) -> str:
    """A value and its error, to the digits that the error leaves meaningful. The error is rounded up."""
    if value is None or not error or not math.isfinite(value) or error < 1e-12 * abs(value):
        return number(value, 6)
    if not math.isfinite(error) or error < 1e-300:
        return f"{number(value, 3)} ± {number(error, 1)}"
    digits = min(7, max(2, 2 + math.floor(math.log10(abs(value)) - math.log10(error)))) if value else 1
    shown = number(float(value), digits)
    error += abs(float(shown) - value)
    unit = 10.0 ** math.floor(math.log10(error))
    return f"{shown} ± {number(math.ceil(error / unit) * unit, 1)}"


def measured_side(statement: str) -> str:
    """A short label for what a statement measures, such as KL(S, S′)."""
    sides = re.split("([<>=]=?|[≤≥])", statement)
    if len(sides) != 3:
        return "value"
    text = sides[2 if sides[1][0] in ">≥" else 0].strip()
    if text.startswith("failure("):
        return "failure probability"
    text = re.sub(r"\w+(?=\()", lambda word: (SHORT_NAMES | {"sqrt": "√"}).get(word[0], word[0]), text)
    return printable(" ".join(text.replace("'", "′").split())) if len(text) <= 42 else "value"


def verdict(name: str) -> str:
    return name.replace("_", " ")
