"""Checking the claim on settings of families, within a budget, and remembering how each did."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

import sde
from verification._claim import Claim
from verification._results import Check
from verification._scenario import Scenario
from verification._search._families import Document, Family, Setting
from verification._verify import verify

UNUSABLE = -1e9


@dataclass(frozen=True)
class Trial:
    family: Family
    setting: Setting
    score: float
    check: Check | None = None
    scenario: Scenario | None = None

    @property
    def is_violation(self) -> bool:
        return self.check is not None and self.check.verdict == "violated"


class OutOfBudget(Exception):
    """Ends an optimiser's run from inside."""


def scores(check: Check) -> NDArray[np.float64]:
    """At each checkpoint, measured/bound with the error taken off, so that nothing is gained where the solver is poor.

    It is written 1 + (measured - bound)/|bound|, which also ranks checkpoints whose bound is not positive.
    """
    measured, bound, error = np.array([check.measured, check.bound, check.error], dtype=float)
    with np.errstate(all="ignore"):
        excess = np.abs(measured - bound) if "==" in check.statement else measured - bound
        values = 1 + (excess - error) / np.where(bound != 0, np.abs(bound), np.abs(measured) + error)
    return np.clip(np.nan_to_num(values, nan=UNUSABLE / 2), UNUSABLE / 2, 1e6)


def score(check: Check) -> float:
    if check.verdict in ("not_applicable", "inconclusive"):
        return UNUSABLE
    # A failure probability is flat at 0; its quantile says which way is up.
    return float(scores(check).max()) + 1e-2 * min(check.details.get("quantile", 0.0), 1.0)


@dataclass
class Trials:
    """The budget is a number of checks, so results do not depend on the machine unless the deadline comes first."""

    claim: Claim
    seed: int
    finish: Callable[[Document], Document]
    advance: Callable[[], None]
    limit: int = 0
    deadline: float = 0.0
    timed_out: bool = False
    done: dict[tuple[int, str], Trial] = field(default_factory=dict)

    def allow(self, count: int, deadline: float) -> None:
        self.limit, self.deadline = len(self.done) + count, deadline

    def run(self, family: Family, setting: Setting) -> Trial:
        if not family.is_tame(setting):
            return Trial(family, setting, UNUSABLE)
        key = id(family), repr(sorted(setting.items()))
        if key not in self.done:
            late = bool(self.done) and time.monotonic() > self.deadline
            if len(self.done) >= self.limit or late:
                self.timed_out |= len(self.done) < self.limit
                raise OutOfBudget
            self.done[key] = self._checked(family, setting)
            self.advance()
        return self.done[key]

    def _checked(self, family: Family, setting: Setting) -> Trial:
        try:
            scenario = Scenario.from_dict(self.finish(family.document(setting)))
        except sde.InputError:  # such as a batch larger than n
            return Trial(family, setting, UNUSABLE)
        (check,) = verify(scenario, [self.claim], seed=self.seed).checks
        return Trial(family, setting, score(check), check, scenario)

    @property
    def found_violation(self) -> bool:
        return any(trial.is_violation for trial in self.done.values())

    def ranked(self) -> list[Trial]:
        """Those inside the hypotheses, the best first."""
        usable = [trial for trial in self.done.values() if trial.score > UNUSABLE]
        return sorted(usable, key=lambda trial: (not trial.is_violation, -trial.score))
