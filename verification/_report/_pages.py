"""HTML from the templates. Everything put into them is escaped."""

import base64
import math
import shlex
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2

import verification
from verification import _wording
from verification._report._mathml import typeset
lazy from verification import Check, Scenario, Sweep

_ROWS_PRINTED = 2000


@dataclass(frozen=True)
class Picture:
    """A figure's files by extension (none, if there was nothing to draw), and the name that they share."""

    stem: str
    files: dict[str, bytes]

    @property
    def uri(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.files['svg']).decode()}"


def render(template: str, **values: Any) -> str:
    return _wording.printable(_environment().get_template(template).render(values))


def overview_table(checks: list[Check]) -> str:
    """The table that a notebook shows for checks."""
    return render("notebook.html", checks=checks)


def sweep_tables(sweep: Sweep) -> str:
    """The tables that a notebook shows for a sweep."""
    return render("notebook.html", sweep=sweep)


def _closest_call(check: Check) -> dict[str, float]:
    """Both sides at the checkpoint that is worst for the claim: the largest ratio among the violations, if any."""

    def badness(index: int) -> tuple[bool, float, int]:
        measured, bound = check.measured[index], check.bound[index]
        ratio = measured / bound if bound > 0 else math.inf if measured > bound else -math.inf
        return measured - bound > check.error[index], -math.inf if math.isnan(ratio) else ratio, index

    return check.sides(max(range(len(check.at)), key=badness))


def _title(check: Check) -> str:
    """A catalogued claim in words. A user's claim may have the same name, but not the same source."""
    claim = verification.catalogue().get(check.claim)
    return claim.title if claim and claim.source == check.source else ""


def _findings(checks: list[Check]) -> list[list[int]]:
    """The audit's checks by position, each counterexample followed by its corrections."""
    groups: list[list[int]] = []
    for index, check in enumerate(checks):
        if check.expected == "violated" or not groups:
            groups.append([])
        groups[-1].append(index)
    return groups


def _source(scenario: Scenario) -> str | None:
    """The scenario as a file, unless its rows would swamp the page."""
    rows = len(scenario.data.points) + len(scenario.population.points)
    return scenario.to_toml() if rows <= _ROWS_PRINTED else None


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("verification._report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": _wording.number,
        "ratio": _wording.ratio,
        "verdict": _wording.verdict,
        "with_error": _wording.with_error,
        "quote": shlex.quote,
        "typeset": typeset,
        "closest_call": _closest_call,
        "in_words": _title,
        "findings": _findings,
        "source": _source,
        "percent": lambda ratio: f"{100 * min(ratio, 1):.1f}" if ratio and ratio > 0 else "0",
    }
    environment.globals["zip"] = zip
    return environment
