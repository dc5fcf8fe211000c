"""A scenario's document with values changed, and as text."""

from typing import Any

import tomli_w

import sde
from verification import _limits
from verification._scenario._data import rescaled
from verification._scenario._messages import sections, suggestion
lazy from verification._scenario._scenario import Scenario

_LINE = 110


def edited(scenario: Scenario, values: dict[str, Any]) -> dict[str, Any]:
    """The scenario's document with these values at their dotted keys."""
    document = scenario.to_dict()
    if "n" in values:
        if any(key.partition(".")[0] == "data" for key in values):
            others = {key: value for key, value in values.items() if key != "n"}
            return edited(scenario.with_values(others), {"n": values["n"]})
        _resize(document, scenario, values["n"])
    keys = [f"{section}.{key}".removeprefix(".") for section, names in sections() for key in names]
    keys += [f"model.constants.{name}" for name in scenario.constants]
    for key in (key for key in values if key != "n"):
        if key not in keys or key.startswith("claims."):
            same_ending = [known for known in keys if known.endswith(f".{key}")]
            hint = f"did you mean {same_ending[-1]}?" if same_ending else suggestion(key, ["n", *keys])
            raise sde.InputError(f"unknown key {key}: {hint}")
        *path, name = key.split(".")
        table = document
        for part in path:
            table = table.setdefault(part, {})
            if not isinstance(table, dict):
                raise sde.InputError(f"{part} should be a table of keys, not {table!r}")
        table[name] = values[key]
        if values[key] is None:
            del table[name]
    if "dynamics.checkpoints" not in values:
        _trim_checkpoints(document.get("dynamics"))
    return document


def _resize(document: dict[str, Any], scenario: Scenario, n: Any) -> None:
    """Rescale the counts. Rounding them changes neither the replaced pair nor the population."""
    if type(n) not in (int, float) or not 1 <= n <= _limits.EXAMPLES or n % 1:
        raise sde.InputError(f"n must be a whole number from 1 to the limit of {_limits.EXAMPLES:.0e}, not {n!r}")
    points, old = scenario.data.points.tolist(), scenario.data.counts.tolist()
    counts = rescaled(old, int(n), scenario.replaced_row)
    document["data"] = {"points": points, "counts": counts}
    if scenario.replaced:
        document["data"]["replace"] = {"index": scenario.replaced_row, "with": scenario.replaced[1].tolist()}
    if any(new * scenario.data.n != count * int(n) for new, count in zip(counts, old, strict=True)):
        document.setdefault("population", {"points": points, "probabilities": scenario.population.probabilities})


def _trim_checkpoints(dynamics: Any) -> None:
    """Listed checkpoints that lie beyond a new horizon are dropped."""
    if isinstance(dynamics, dict) and isinstance(listed := dynamics.get("checkpoints"), list):
        horizon = dynamics.get("time", dynamics.get("steps"))
        if isinstance(horizon, int | float):
            dynamics["checkpoints"] = [point for point in listed if point <= horizon] or 1


def toml_text(document: dict[str, Any]) -> str:
    """TOML laid out as a person would: tomli_w alone gives each number of a list a line."""
    lines = [f"{key} = {_inline(value)}" for key, value in document.items() if not _tables(value)]
    for key, value in document.items():
        for table in filter(None, _tables(value)):
            lines += ["", f"[{key}]" if table is value else f"[[{key}]]"]
            lines += [f"{name} = {_wrapped(item)}" for name, item in table.items()]
    return "\n".join(lines) + "\n"


def _tables(value: Any) -> list[dict[str, Any]]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _wrapped(value: Any) -> str:
    if not isinstance(value, list):
        return _inline(value)
    items = list(map(_inline, value))
    each_line = max(1, _LINE // (2 + max(map(len, items), default=0)))
    lines = [", ".join(items[first : first + each_line]) for first in range(0, len(items), each_line)]
    return f"[{''.join(lines)}]" if len(lines) < 2 else "[\n  " + ",\n  ".join(lines) + ",\n]"


def _inline(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, dict):
        keys = (tomli_w.dumps({key: 0}).removesuffix("0\n") for key in value)
        pairs = ", ".join(key + _inline(item) for key, item in zip(keys, value.values(), strict=True))
        return f"{{ {pairs} }}" if pairs else "{}"
    return repr(value) if type(value) in (int, float) else tomli_w.dumps({"_": value})[len("_ = ") : -1]
