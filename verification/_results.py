"""What a run found: one `Check` for each claim on each scenario, and the file that keeps them."""

import json
import platform
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from matplotlib.axes import Axes
lazy from pydantic import TypeAdapter

import sde
from verification import _json
lazy from verification._report import overview_table, plot_check, write_report
lazy from verification._scenario import Scenario

FORMAT = 1
VERDICTS = ("violated", "inconclusive", "tight", "holds", "not_applicable")


@dataclass(repr=False)
class Check:
    """One claim on one scenario: both sides at each checkpoint, and the verdict.

    `at` holds the checkpoints (times or steps, as `axis` says), `error` the sum of both sides' errors, and `ratio`
    the largest measured/bound, or None where no bound is positive. `expected` is set by the audit alone.
    """

    scenario: str
    claim: str
    verdict: str
    ratio: float | None = None
    reason: str = ""
    at: list[int | float] = field(default_factory=list)
    measured: list[float] = field(default_factory=list)
    error: list[float] = field(default_factory=list)
    bound: list[float] = field(default_factory=list)
    measured_error: list[float] = field(default_factory=list)
    bound_error: list[float] = field(default_factory=list)
    constants: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, str] = field(default_factory=dict)
    hypotheses: list[tuple[str, bool]] = field(default_factory=list)
    statement: str = ""
    source: str = ""
    axis: str = "time"
    simulated: dict[str, Any] | None = None
    details: dict[str, Any] = field(default_factory=dict)
    expected: str | None = None

    def __post_init__(self) -> None:
        for name, value in self.to_dict().items():
            setattr(self, name, _json.plain(value))
        self.hypotheses = [(text, bool(satisfied)) for text, satisfied in self.hypotheses]

    @property
    def as_recorded(self) -> bool:
        """Whether the verdict is the one that the audit expects."""
        return self.verdict == self.expected

    def sides(self, index: int = -1) -> dict[str, float]:
        """Both sides and their own errors at one checkpoint: by default the horizon."""
        return {
            "at": self.at[index],
            "measured": self.measured[index],
            "measured_error": (self.measured_error or self.error)[index],
            "bound": self.bound[index],
            "bound_error": self.bound_error[index] if self.bound_error else 0.0,
        }

    def to_dict(self) -> dict[str, Any]:
        """The entry of results.json."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    @classmethod
    def from_dict(cls, entry: Any) -> Check:
        """The check that an entry of results.json describes."""
        check = TypeAdapter(cls).validate_python(entry)
        for untyped in ("constants", "simulated", "details"):
            setattr(check, untyped, _json.with_infinities(getattr(check, untyped)))
        return check

    def to_frame(self) -> pd.DataFrame:
        """Both sides and their error, one row a checkpoint."""
        columns = {"measured": self.measured, "error": self.error, "bound": self.bound}
        return pd.DataFrame(columns, index=pd.Index(self.at, name=self.axis))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the measured side with its error band, the bound, and the simulator's points."""
        return plot_check(self, ax)

    def __repr__(self) -> str:
        ratio = "" if self.ratio is None else f", ratio {self.ratio:.4g}"
        reason = f" ({self.reason})" if self.reason else ""
        return f"<Check {self.claim} on {self.scenario}: {self.verdict}{ratio}{reason}>"

    def _repr_html_(self) -> str:
        return overview_table([self])


def installed_versions() -> dict[str, str]:
    """The versions of this package and of those that its numbers depend on."""
    packages = ("sgld-verify", "numpy", "scipy", "numba", "sympy")
    return {name: version(name) for name in packages} | {"python": platform.python_version()}


@dataclass(repr=False)
class Results:
    """The checks of one run, with the scenarios, seed, tolerance and versions that reproduce them."""

    checks: list[Check]
    scenarios: Sequence[Scenario] = ()
    seed: int = 0
    rtol: float = 1e-4
    versions: dict[str, str] = field(default_factory=installed_versions)

    @property
    def is_audit(self) -> bool:
        """Whether each check has a recorded verdict to reproduce."""
        return any(check.expected for check in self.checks)

    @property
    def exit_status(self) -> int:
        """1 if a claim is violated, else 3 if one is inconclusive, else 0. A recorded verdict is no failure."""
        verdicts = {check.verdict for check in self.checks if not check.as_recorded}
        if "violated" in verdicts or (self.is_audit and verdicts - {"inconclusive"}):
            return 1
        return 3 if "inconclusive" in verdicts else 0

    @property
    def counts(self) -> dict[str, int]:
        """How many checks have each verdict, the gravest first."""
        counts = Counter(check.verdict for check in self.checks)
        return {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]}

    def to_frame(self) -> pd.DataFrame:
        """One row a check."""
        columns = ["scenario", "claim", "verdict", "ratio", "reason"]
        return pd.DataFrame([check.to_dict() for check in self.checks], columns=columns)

    def to_dict(self) -> dict[str, Any]:
        """The content of results.json."""
        return {
            "format": FORMAT,
            "seed": self.seed,
            "rtol": self.rtol,
            "versions": self.versions,
            "checks": [check.to_dict() for check in self.checks],
            "scenarios": [scenario.to_dict() for scenario in self.scenarios],
        }

    def save(self, directory: str | Path, *, pdf: bool = False) -> Path:
        """Write results.json, report.html and the figures (SVG, and PDF if asked). Returns the report's path."""
        return write_report(self, Path(directory), pdf=pdf)

    @classmethod
    def load(cls, path: str | Path) -> Results:
        """Read a results.json, given the file or its directory."""
        path = Path(path) / "results.json" if Path(path).is_dir() else Path(path)
        try:
            document = json.loads(path.read_bytes())
            if document["format"] != FORMAT:
                raise ValueError(f"it has format {document['format']}, and this version reads format {FORMAT}")
            checks = [Check.from_dict(entry) for entry in document["checks"]]
            scenarios = [Scenario.from_dict(entry) for entry in document.get("scenarios", [])]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise sde.InputError(f"{path} cannot be read as results: {error}") from None
        return cls(checks, scenarios, **{key: document[key] for key in ("seed", "rtol", "versions") if key in document})

    def __iter__(self) -> Iterator[Check]:
        return iter(self.checks)

    def __repr__(self) -> str:
        return f"<Results: {', '.join(f'{count} {verdict}' for verdict, count in self.counts.items()) or 'no checks'}>"

    def _repr_html_(self) -> str:
        return overview_table(self.checks)
