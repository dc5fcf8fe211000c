"""Strict JSON, which has no infinity and no NaN: they are written as the strings "inf", "-inf" and "nan"."""

import json
import math
from collections.abc import Mapping
from typing import Any

_NOT_FINITE = ("inf", "-inf", "nan")


def plain(value: Any) -> Any:
    """The value with lists for arrays and tuples, and Python's numbers for NumPy's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def dumps(document: Any) -> str:
    """Strict JSON text."""
    return json.dumps(_spelled(plain(document)), allow_nan=False) + "\n"


def with_infinities(value: Any) -> Any:
    """Undo the spelling of `dumps`, in a part of a document whose types are not declared."""
    if isinstance(value, dict):
        return {key: with_infinities(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_infinities(item) for item in value]
    return float(value) if value in _NOT_FINITE else value


def _spelled(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, dict):
        return {key: _spelled(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_spelled(item) for item in value]
    return value
