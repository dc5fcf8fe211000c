"""What a sweep found: a table with one row a check, and a power law for each claim along each parameter."""

import csv
import io
from collections import defaultdict
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from matplotlib.axes import Axes

import sde
from verification import _json
from verification._results import FORMAT, Check, Results
from verification._sweep._fit import PowerLaw, fit_power_law
lazy from verification._report import plot_scaling, sweep_tables, write_sweep_report

SIDES = ("measured", "bound")
_NO_SIDES = dict.fromkeys(("at", "measured", "measured_error", "bound", "bound_error"))


def describe(values: dict[str, Any]) -> str:
    """A point of a sweep, as in `n=100, beta=4`."""
    return ", ".join(
        f"{key.rpartition('.')[2]}={f'{value:.12g}' if isinstance(value, float) else value}"
        for key, value in values.items()
    )


@dataclass(frozen=True)
class Scaling:
    """Both sides of one claim at the horizon as `key` varies, the other varied keys being `fixed`."""

    claim: str
    statement: str
    key: str
    fixed: dict[str, Any]
    rows: list[dict[str, Any]]
    measured: PowerLaw | None
    bound: PowerLaw | None

    @property
    def title(self) -> str:
        return f"{self.claim} at {describe(self.fixed)}" if self.fixed else self.claim

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw both sides and their fitted lines on log-log axes."""
        return plot_scaling(self, ax)


@dataclass(repr=False)
class Sweep:
    """The outcome of `sweep`. Each check of `results` has its parameter values in `details["varied"]`."""

    results: Results
    vary: dict[str, list[Any]]

    @property
    def checks(self) -> list[Check]:
        return self.results.checks

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """One row a check: the varied keys, the verdict, and both sides at the horizon."""
        return [
            check.details["varied"]
            | {"claim": check.claim, "verdict": check.verdict, "ratio": check.ratio}
            | (check.sides() if check.at else _NO_SIDES)
            | {"reason": check.reason}
            for check in self.checks
        ]

    @cached_property
    def scalings(self) -> list[Scaling]:
        """For each claim and each varied key that takes two or more positive values, the fitted power laws."""
        found, statements = [], {check.claim: check.statement for check in self.checks}
        for key in self.vary:
            others = [other for other in self.vary if other != key]
            groups = defaultdict(list)
            for row in self.rows:
                if row["at"] is not None and not isinstance(row[key], str) and row[key] > 0:
                    groups[row["claim"], *(row[other] for other in others)].append(row)
            for (claim, *fixed), rows in groups.items():
                if len(rows) > 1:
                    rows.sort(key=lambda row: row[key])
                    columns = [(key, side, f"{side}_error") for side in SIDES]
                    laws = [fit_power_law(*([row[name] for row in rows] for name in names)) for names in columns]
                    at = dict(zip(others, fixed, strict=True))
                    found.append(Scaling(claim, statements[claim], key, at, rows, *laws))
        return found

    @property
    def exponents(self) -> list[dict[str, Any]]:
        """One row for each fitted side of each scaling."""
        return [
            {"claim": scaling.claim, "key": scaling.key, "fixed": describe(scaling.fixed), "side": side} | asdict(law)
            for scaling in self.scalings
            for side in SIDES
            if (law := getattr(scaling, side))
        ]

    def to_frame(self) -> pd.DataFrame:
        """`rows` as a DataFrame."""
        return pd.DataFrame(self.rows)

    def plot(self, claim: str | None = None, key: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw the first scaling of this claim along this key."""
        for scaling in self.scalings:
            if claim in (None, scaling.claim) and key in (None, scaling.key):
                return scaling.plot(ax)
        raise sde.InputError("nothing to plot: that takes a claim that applies at two or more positive values of a key")

    def tables(self) -> dict[str, str]:
        """The text of the tables' files, by name."""
        document = {"format": FORMAT, "vary": self.vary, "rows": self.rows, "exponents": self.exponents}
        return {
            "sweep.csv": _csv(self.rows),
            "exponents.csv": _csv(self.exponents),
            "sweep.json": _json.dumps(document),
        }

    def save(self, directory: str | Path, *, pdf: bool = False) -> Path:
        """Write the tables, results.json, report.html and the figures. Returns the report's path."""
        return write_sweep_report(self, Path(directory), pdf=pdf)

    def __repr__(self) -> str:
        return f"<Sweep over {', '.join(self.vary)}: {len(self.checks)} checks>"

    def _repr_html_(self) -> str:
        return sweep_tables(self)


def _csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    lines = [*(list(row) for row in rows[:1]), *(row.values() for row in rows)]
    csv.writer(text).writerows(map(_inert, line) for line in lines)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe makes it text."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
