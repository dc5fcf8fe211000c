"""Reading a scenario file."""

import re
import tomllib
import warnings
from pathlib import Path
from typing import Any

import sde
from verification import _limits
from verification._scenario._built_in import built_in_scenarios
from verification._scenario._messages import blaming
from verification._scenario._per_row import check_defined, silencing_labels
from verification._scenario._scenario import Scenario
from verification._scenario._table import check_file


def load(path: str | Path) -> Scenario:
    """Read a scenario from its file, or a built-in one by its name. An error names the file, the key and the fix."""
    path = Path(path)
    if not path.is_file():
        path = built_in_scenarios().get(str(path), path)
    with blaming(path):
        check_file(path, _limits.SCENARIO_BYTES)
        stem = "".join(filter(str.isprintable, path.stem))[: _limits.NAME_LENGTH] or "scenario"
        scenario = Scenario.from_dict({"name": stem} | _read_toml(path), base=path.parent)
        for key, formula in (("model.objective", scenario.objective), ("model.loss", scenario.loss)):
            with blaming(key):
                check_defined(formula, scenario.support)
        for claim in scenario.claims:
            claim.validate(scenario)
    for label in silencing_labels([scenario.objective, scenario.loss], scenario.data.points):
        warnings.warn(
            f"{path}: the labels {label} are 0 and 1, but the formula multiplies by {label}, so examples with "
            f"{label} = 0 have no effect. Use the labels -1 and 1, or write (2*{label} - 1) in place of {label}",
            stacklevel=2,
        )
    return scenario


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise sde.InputError("it is not UTF-8 text, as TOML must be: save it again with the encoding UTF-8") from None
    except RecursionError:
        raise sde.InputError("its lists or tables are nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1].strip() if place else ""
        raise sde.InputError(f"it is not valid TOML: {error}\n  {line[:120]}{_hint(line)}".rstrip()) from None


def _hint(line: str) -> str:
    hints = {
        r"[^\S \t]|\u200b": "this line has a special space, as pasted from a web page: type it again",
        "[“”\u2018„]": 'use straight quotes (")',
        r'"[^"]*\\': "write / in a path, since \\ starts an escape",
        r"=\s*-?\d+,\d": "write a decimal point, not a comma",
        r"[=\[,]\s*-?\.\d|\d\.(?!\d)": "a number needs a digit on both sides of its point, as in 0.5",
        r"=\s*[^\s\"'\[{][^\"'#]*[a-df-z*/^(]": "formulas and other text go in quotes",
    }
    return next((f"\n  Fix: {hint}" for pattern, hint in hints.items() if re.search(pattern, line[:500])), "")
