"""Errors in a scenario, worded to name the key and the fix."""

import difflib
import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, get_args

from pydantic import ValidationError

import sde
from verification._scenario._layout import is_number
from verification._scenario._schema import Document, Section

_MOST_PROBLEMS = 8
_LIMITS = {"less_than_equal": "le", "too_long": "max_length", "string_too_long": "max_length"}


@contextmanager
def blaming(where: object) -> Iterator[None]:
    """Put a file or a key in front of any complaint about the input."""
    try:
        yield
    except ValueError as error:
        raise sde.InputError(f"{where}: {error}") from None
    except OSError as error:
        raise sde.InputError(f"{where}: {error.strerror or error}") from None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The choice that a mistyped word is nearest to, or else a list of them."""
    known = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word.lower(), known, n=1):
        return f"did you mean {known[close[0]]}?"
    return f"choose from {', '.join(list(known.values())[:40])}{', ...' if len(known) > 40 else ''}"


def validated(document: Any) -> Document:
    """The document as typed sections, or an error that lists what is wrong with it."""
    try:
        return Document.model_validate(document)
    except ValidationError as error:
        by_key: dict[str, list[Any]] = {}
        for problem in error.errors(include_url=False)[:200]:
            by_key.setdefault(_key(problem["loc"], document, problem["type"] == "missing"), []).append(problem)
    # A value that may have several types fails once for each: the deepest failure is the one that the user meant.
    keys = [key for key in by_key if not any(other.startswith((f"{key}[", f"{key}.")) for other in by_key)]
    keys.sort(key=lambda key: by_key[key][0]["type"] != "extra_forbidden")
    raise sde.InputError("\n  ".join(_describe(key, by_key[key]) for key in keys[:_MOST_PROBLEMS]))


def _key(location: tuple[str | int, ...], document: Any, missing: bool) -> str:
    """The dotted key of a location, without the names of types that pydantic puts among its parts."""
    key = ""
    for part in location:
        if isinstance(document, dict) and part in document:
            key, document = f"{key}.{part}", document[part]
        elif isinstance(document, list) and isinstance(part, int):
            key, document = f"{key}[{part}]", document[part]
    return (f"{key}.{location[-1]}" if missing else key).removeprefix(".")


def _describe(key: str, problems: list[Any]) -> str:
    first = problems[0]
    if first["type"] == "extra_forbidden":
        return f"unknown key {key}: {_nearest_key(first['loc'])}"
    if first["type"] == "missing":
        section, _, name = key.rpartition(".")
        return f"missing key {key}: add {name} = ... to [{section}]" if section else f"missing section [{key}]: add it"
    if first["type"] == "model_type":
        return f"{key or 'a scenario'} should be a table of keys, not {reprlib.repr(first['input'])}"
    if first["type"] == "list_type" and key == "claims":
        return "claims should be a list: start each claim with [[claims]], in double brackets"
    of_right_type = [problem for problem in problems if not problem["type"].endswith("_type")]
    for problem in of_right_type:
        if problem["type"] in _LIMITS:
            return f"{key} is over the limit of {problem['ctx'][_LIMITS[problem['type']]]:,}"
    wishes = dict.fromkeys(_wish(problem["msg"]) for problem in of_right_type or problems)
    wish, given = " or ".join(wishes).replace(" or should be ", " or "), first["input"]
    quoted = isinstance(given, str) and "number" in wish and is_number(given)
    return f"{key} {wish}, not {reprlib.repr(given)}{': remove the quotes' if quoted else ''}"


def _wish(message: str) -> str:
    for opening in ("Input ", "Value error, ", "List ", "String ", "Value "):
        message = message.removeprefix(opening)
    message = message.replace("a valid string", "text in quotes").replace("a valid integer", "a whole number")
    return message.replace("valid dictionary", "table").replace("valid ", "").partition(" after validation")[0]


def sections(section: Any = Document, path: str = "") -> Iterator[tuple[str, list[str]]]:
    """Each table's dotted name, with its keys."""
    yield path, [item.alias or name for name, item in section.model_fields.items()]
    for name, item in section.model_fields.items():
        for kind in (item.annotation, *get_args(item.annotation)):
            if Section in getattr(kind, "__mro__", ()):
                yield from sections(kind, f"{path}.{name}".removeprefix("."))


def _nearest_key(location: tuple[str | int, ...]) -> str:
    *path, name = (part for part in location if isinstance(part, str))
    tables = dict(sections())
    for section, keys in tables.items():
        if name in keys:
            return f"it belongs under [{section}]" if section else "it belongs at the top, before any [section]"
    if name == "lambda":
        return "the weight decay is dynamics.weight_decay"
    if name == "n":
        return "n is the sum of data.counts"
    return suggestion(name, tables[".".join(path)])
