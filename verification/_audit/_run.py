"""Evaluating the findings."""

from functools import cache
from pathlib import Path

import numpy as np

import sde
from verification._audit._findings import FINDINGS, Finding
from verification._audit._witnesses import ROUND_OFF, Sides
from verification._claim import Claim
from verification._claims import catalogue
from verification._results import Check, Results
from verification._scenario import Scenario, load
from verification._verdict import judge, largest_ratio
from verification._verify import verify

SCENARIOS = Path(__file__).parent / "scenarios"


def audit(rtol: float = 1e-4) -> Results:
    """Evaluate each false printed statement on its counterexample, and its correction on the same instance.

    The checks come in pairs. Each has the verdict `expected` of it, and `exit_status` is 0 if all came out so.
    """
    checks, scenario_named = [], cache(lambda name: load(SCENARIOS / f"{name}.toml"))
    with sde.progress(len(FINDINGS), "auditing") as advance:
        for finding in FINDINGS:
            scenario = None if finding.witness else scenario_named(finding.instance)
            checks += _examine(finding, scenario, rtol)
            advance()
    names = dict.fromkeys(finding.instance for finding in FINDINGS if not finding.witness)
    return Results(checks, [scenario_named(name) for name in names], 0, rtol)


def _examine(finding: Finding, scenario: Scenario | None, rtol: float) -> list[Check]:
    claims = [catalogue()[c] if isinstance(c, str) else c for c in (finding.printed, finding.correction)]
    if scenario is not None:
        printed, corrected = verify(scenario, claims, rtol=rtol).checks
    else:
        assert finding.witness is not None
        printed, corrected = map(_witnessed, [finding.instance] * 2, claims, finding.witness(), strict=True)
    printed.expected, corrected.expected = "violated", finding.corrected_verdict
    printed.details |= {
        "instance": scenario.description if scenario else finding.description,
        "fix": finding.fix,
        "correction": corrected.claim,
        "evidence": finding.evidence,
        "control": claims[0].status == "conjecture",
    }
    return [printed, corrected]


def _witnessed(instance: str, claim: Claim, sides: Sides) -> Check:
    at, measured, bound = np.broadcast_arrays(sides.at, sides.measured, sides.bound)
    measured_error = sides.measured_error + ROUND_OFF * abs(measured)
    bound_error = sides.bound_error + ROUND_OFF * abs(bound)
    error = measured_error + bound_error
    return Check(
        instance,
        claim.name,
        judge(measured, bound, error),
        ratio=largest_ratio(measured, bound),
        at=at.tolist(),
        measured=measured.tolist(),
        error=error.tolist(),
        bound=bound.tolist(),
        measured_error=measured_error.tolist(),
        bound_error=bound_error.tolist(),
        statement=sides.statement or claim.statement,
        source=claim.source,
        axis=sides.axis,
        details={"witness": True} | ({"where": dict(claim.where)} if claim.where else {}),
    )
