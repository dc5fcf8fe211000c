"""The simulator measures again each divergence that the grid measured. The two engines share no numerics."""

from functools import partial
from typing import Any

import numpy as np

import sde
from verification._examination import Examination
from verification._quantities import DIVERGENCES, Estimate, Quantities, compiled, divergence_of, law
from verification._results import Check

FALSE_ALARM_RATE = 1e-3  # over a whole run
POINTS = 4
PATHS = 40_000
STEPS = 250


def divergences_in(examination: Examination) -> list[Any]:
    if examination.claim.witness_only or callable(examination.measured):
        return []
    leaves = compiled(examination.measured).leaves
    return [leaf for leaf in leaves if isinstance(leaf, sde.Call) and leaf.name in DIVERGENCES]


def cross_check(examination: Examination, check: Check, comparisons: int) -> None:
    """Add the simulator's points to the check, and withdraw its verdict if the engines disagree.

    The false-alarm rate is divided among the `comparisons` curves of the run, their two tries and their
    points, so no seed is lucky.
    """
    q, leaves = examination.quantities, divergences_in(examination)
    if q is None or not leaves or not q.on_grid or not check.at:
        return
    spread = np.unique(np.ceil(len(q.at) * np.arange(1, POINTS + 1) / POINTS).astype(int) - 1)
    confidence = 1 - FALSE_ALARM_RATE / (2 * comparisons * POINTS)
    # Likelihood ratios grow heavy tails with time, so where the horizon is out of reach the first checkpoints serve.
    for chosen in (spread, np.flatnonzero(q.at > 0)[:2]):
        try:
            then = q.but(at=q.at[chosen])
            simulated = {leaf: then.cached(("paths", leaf), partial(_simulate, leaf, confidence)) for leaf in leaves}
        except sde.InputError as problem:
            simulated, excuse = {}, f"the simulator cannot measure this: {problem}"
        if simulated and all(np.isfinite(paths.error).any() for paths in simulated.values()):
            break
    if not simulated:
        check.details["cross_check"] = excuse
        return
    known = {leaf: q.leaf(leaf).broadcast(q.at.shape)[chosen] for leaf in compiled(examination.measured).leaves}
    for leaf, paths in simulated.items():
        grid, known[leaf] = known[leaf], paths
        if (apart := (grid.low > paths.high) | (paths.low > grid.high)).any():
            index = int(np.argmax(apart))
            check.verdict = "inconclusive"
            check.reason = (
                f"the two engines disagree on {leaf.name} at {check.axis} {q.at[chosen][index]:g}: the grid gives "
                f"{grid.value[index]:.6g} ± {grid.error[index]:.2g} and the simulator "
                f"{paths.value[index]:.6g} ± {paths.error[index]:.2g}"
            )
    side = q.but(at=q.at[chosen], known=known).evaluate(examination.measured)
    check.simulated = {"at": q.at[chosen].tolist(), "values": side.value.tolist(), "error": side.error.tolist()}


def _simulate(leaf: sde.Call, confidence: float, q: Quantities) -> Estimate:
    first, second, *option = q.arguments(leaf)
    divergence = divergence_of(leaf.name, *option)
    curve = sde.divergence(
        law(q, first),
        law(q, second),
        q.at,
        kind=divergence.kind,
        order=divergence.order,
        epsilon=divergence.epsilon,
        paths=q.scenario.budget.get("paths") or PATHS,
        dt=q.at.max() / STEPS if q.process == "langevin" else None,
        seed=q.workspace.seed,
        confidence=confidence,
        atol=np.inf,  # a wide bar is no fault here: it only makes the comparison weak
    )
    return Estimate.of(curve)
