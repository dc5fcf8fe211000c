"""Checking claims on scenarios."""

from collections.abc import Iterable

import sde
from verification._claim import Claim
from verification._claims import select
from verification._cross_check import cross_check as run_cross_check
from verification._cross_check import divergences_in
from verification._examination import Examination
from verification._quantities import Workspace
from verification._results import Results
from verification._scenario import Scenario


def verify(
    scenario: Scenario | Iterable[Scenario],
    claims: str | Claim | Iterable[str | Claim] | None = None,
    *,
    rtol: float = 1e-4,
    seed: int = 0,
    cross_check: bool = False,
    all_claims: bool = False,
) -> Results:
    """Check claims on one scenario or several.

    `claims` are ids, names of the scenario's own claims, patterns such as "prop1.*", or Claim objects. By default
    they are the nine headline claims and the scenario's own; `all_claims` adds every claim that is true. With
    `cross_check` the simulator measures each divergence too.
    """
    scenarios = list(scenario) if isinstance(scenario, Iterable) else [scenario]
    if not all(isinstance(each, Scenario) for each in scenarios):
        raise sde.InputError(f"verify takes a Scenario, such as verification.load(path), not {scenario!r}")
    if not 1e-12 <= rtol <= 0.1:
        raise sde.InputError(f"rtol must be between 1e-12 and 0.1, not {rtol!r}")
    asked = [claims] if isinstance(claims, str | Claim) else None if claims is None else list(claims)
    workspaces = [Workspace(each, seed) for each in scenarios]
    examinations = [
        Examination(claim, workspace)
        for workspace, chosen in zip(workspaces, select(scenarios, asked, all_claims), strict=True)
        for claim in chosen
    ]
    comparisons = sum(len(divergences_in(examination)) for examination in examinations)
    checks = []
    with sde.progress(len(examinations), "checking claims") as advance:
        for examination in examinations:
            checks.append(examination.run(rtol))
            if cross_check:
                run_cross_check(examination, checks[-1], comparisons)
            advance()
    return Results(checks, scenarios, seed, rtol)
