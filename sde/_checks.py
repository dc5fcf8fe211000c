"""Checks on numbers that users pass in."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError


def finite_array(value: Any, name: str) -> NDArray[np.float64]:
    """A read-only copy, so that a process cannot change behind a cached result."""
    try:
        array = np.array(value, dtype=float)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{name} must be numbers in a regular array, not {str(value)[:60]!r}") from None
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InputError(f"{name} must be finite, but is {array[tuple(index)]}" + (f" at {index}" if index else ""))
    array.flags.writeable = False
    return array


def positive_number(value: Any, name: str, *, or_zero: bool = False) -> float:
    try:
        number = float(value)
    except TypeError, ValueError:
        raise InputError(f"{name} must be a number, not {value!r}") from None
    if not math.isfinite(number) or number < 0 or (number == 0 and not or_zero):
        raise InputError(f"{name} must be finite and {'at least 0' if or_zero else 'positive'}, not {value!r}")
    return number
