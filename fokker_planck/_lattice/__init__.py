"""The robust engine, for kinks, walls, far tails and very long times.

A Scharfetter-Gummel jump process on a graded lattice, with implicit steps. It is positive and accurate in relative
terms at any depth. It is only of second order, so its values are extrapolated over a ladder of levels.
"""

import math
from dataclasses import replace

import numpy as np

from fokker_planck._axis import outer
from fokker_planck._error_models import Extrapolated, Geometric
from fokker_planck._job import Budget, Job, reserve
from fokker_planck._lattice._initial import initial_masses
from fokker_planck._lattice._level import Level, Plan
from fokker_planck._lattice._planning import Planner
from fokker_planck._refinement import Estimate, OutOfReach, refine
from fokker_planck._snapshot import AT_THE_EDGE, Reading, Snapshot

LADDER = (2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 26, 32, 40, 52, 64, 80, 104, 128)
MOST_WORK = (5e9, 1.2e10, 2e10)  # node steps in one call, by dimension
TOO_MUCH_WORK = "finer grids would take too long"
ESCAPES = "mass keeps leaving every box: the process may explode, or have very heavy tails"


def solve_on_lattice(job: Job, effort: float = 1.0) -> list[Estimate]:
    """`effort` is the share of the usual work that it may do."""
    if job.times[-1] == 0 and not job.needs_velocity:
        return _at_rest(job)
    # A narrow start spreads through many scales, and each range of them wants a lattice of its own.
    narrowest = min(start.width.min() for start in job.problem.starts)
    widths = np.sqrt(narrowest**2 + 2 * job.problem.diffusion(0.0)[0] * np.minimum(job.times, 1))
    ranges = np.floor(np.log(widths / widths[0]) / np.log(6))
    results, budget = None, Budget(job, effort * MOST_WORK[job.problem.dimension - 1], TOO_MUCH_WORK)
    for due in (ranges == number for number in np.unique(ranges)):
        parts = _solve(
            replace(job, times=job.times[due]), replace(budget, left=budget.left / np.sqrt(len(np.unique(ranges))))
        )
        results = results or [Estimate.blank((len(job.times), *part.values.shape[1:])) for part in parts]
        results = [result.updated(due, part) for result, part in zip(results, parts, strict=True)]
    assert results is not None
    return results


def _solve(job: Job, budget: Budget) -> list[Estimate]:
    planner = Planner(job, replace(budget, left=budget.left / 12))
    plan, estimates = planner.settle(), list[Estimate]()
    for _ in range(4):
        levels: dict[int, Level] = {}

        def solve(number: int, plan: Plan = plan, levels: dict[int, Level] = levels) -> list[Reading]:
            level = levels[number] = planner.run(LADDER[number], LADDER[number], budget, plan)
            # A rough count of the jumps out grows with the level, though the chance of leaving does not.
            escape = level.escape.sum() * (LADDER[0] / LADDER[number])
            return [
                reading.doubting(
                    reading.scale * 30 * escape if escape < 1e-3 else np.full(reading.scale.shape, np.inf), ESCAPES
                )
                for reading in level.readings
            ]

        model = Extrapolated(LADDER, job.diagnosis.aligned(planner.box, planner.horizon))
        try:
            estimates = refine(solve, model, rtol=job.rtol, atol=job.atol, levels=len(LADDER), cancel=job.cancelled)
        except OutOfReach:
            if not estimates:
                raise
            break
        # Finer levels have thinner tails, so an integrand may reach the rim only now.
        if not any(estimate.reason == AT_THE_EDGE for estimate in estimates) or not planner.widen(
            plan.meshes, levels[max(levels)].readings
        ):
            break
        plan = planner.plan()
    return estimates


def _at_rest(job: Job) -> list[Estimate]:
    """At time 0 the densities are known, so Gauss panels between their jumps do better than the lattice."""
    planner = Planner(job, Budget(job, 0, TOO_MUCH_WORK))

    def solve(number: int) -> list[Reading]:
        for _ in range(30):
            meshes = planner.plan().meshes
            reserve(math.prod(6.0 * len(mesh.edges) * LADDER[number] for mesh in meshes), 40)
            axes = tuple(mesh.panels(LADDER[number] - 1) for mesh in meshes)
            weights = outer([axis.weights for axis in axes])
            masses, logs = initial_masses(job.problem, axes, sampled=True)
            p, q, gap = (masses if len(masses) > 1 else np.array([masses[0], masses[0], 0 * masses[0]]))[
                :, None
            ] / weights
            logs = logs[:, None] - np.log(weights)
            readings = job.read(Snapshot(axes, job.times, p, q, gap, logs=(logs[0], logs[-1])))
            if not planner.widen(meshes, readings):
                return readings
        raise OutOfReach(AT_THE_EDGE)

    return refine(solve, Geometric(gain=2, safety=6), rtol=job.rtol, atol=job.atol, levels=len(LADDER))
