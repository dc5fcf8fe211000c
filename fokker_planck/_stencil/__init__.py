"""The fast engine, for smooth problems whose answer does not live in the far tails.

Central differences of order 12 on a box that follows the laws, with Krylov or Runge-Kutta steps in time. Each level
is a whole solve in which the box, the spacing and the time steps all meet a tighter accuracy.
"""

from __future__ import annotations

import numpy as np

from fokker_planck._error_models import Geometric
from fokker_planck._job import Budget, Job
from fokker_planck._refinement import Estimate, OutOfReach, refine
from fokker_planck._snapshot import Reading
from fokker_planck._stencil._march import March, T

TIGHTENING = 20.0
MOST_WORK = {1: 5e7, 2: 2e9, 3: 1e10}


def solve_with_stencil(job: Job) -> list[Estimate]:
    def level(number: int) -> list[Reading]:
        accuracy = min(job.rtol, 1e-3) * T.get("a", 10) / T.get("g", TIGHTENING) ** number
        if accuracy < 1e-15 and number > 2:
            raise OutOfReach("the tolerance is below the round-off of double precision")
        budget = Budget(
            job, MOST_WORK[job.problem.dimension], "the horizon is too long for the steps that the drift allows"
        )
        march = March(job, accuracy, budget)
        r = [Reading.joined(parts) for parts in zip(*map(job.read, march.snapshots()), strict=True)]
        if T.get("log"):
            print(
                "level",
                number,
                march.frame.shape,
                MOST_WORK[job.problem.dimension] - budget.left,
                r[0].values[-1],
                np.max(r[0].doubt / r[0].scale),
                r[0].cause,
            )
        return r

    return refine(
        level,
        Geometric(gain=T.get("g", TIGHTENING)),
        rtol=job.rtol,
        atol=job.atol,
        levels=7,
        in_threads=job.problem.dimension > 1 and not T.get("log"),
    )
