"""The fast engine, for smooth problems whose answer does not live in the far tails.

Central differences of order 12 on a box that follows the laws, with Krylov or Runge-Kutta steps in time. The first
level finds the frames. Each later one has closer nodes, a wider box and more accurate time steps.
"""

from fokker_planck._error_models import Geometric
from fokker_planck._job import Budget, Job
from fokker_planck._refinement import Estimate, OutOfReach, refine
from fokker_planck._snapshot import Reading
from fokker_planck._stencil._fitting import Limits
from fokker_planck._stencil._march import March
from fokker_planck._stencil._schedule import merged

# By dimension. Where a level is cheap it is better to start fine than to need a fourth.
FIRST_ACCURACY = (2.5, 1.28, 3.0)  # in multiples of rtol
FIRST_ROUGHNESS = (2100.0, 2450.0, 3300.0)  # in multiples of that accuracy to the power 0.55
EDGE = (0.02, 0.2, 0.6)  # in multiples of the accuracy
RATIO = (1.25, 1.18, 1.16)  # of the spacings of two levels
MOST_WORK = (5e7, 2e9, 1e10)  # node updates on one level
TOO_LONG = "the horizon is too long for the steps that the drift allows"


def solve_with_stencil(job: Job) -> list[Estimate]:
    size = job.problem.dimension - 1
    first = max(min(job.rtol or 1.0, 2e-4) * FIRST_ACCURACY[size], 1e-12)

    def march(number: int) -> March:
        # The second level is computed beside the third, so it can afford to be closer to it than to the first.
        notch = number + 0.25 * (number == 1) + 0.05 * (number > 1)
        accuracy = first / 10**notch
        if accuracy < 5e-16:
            raise OutOfReach("the tolerance is below the round-off of double precision")
        roughness = FIRST_ROUGHNESS[size] * first**0.55 / 2**notch
        limits = Limits(accuracy, roughness, edge=EDGE[size] * accuracy * (3 if number else 1))
        route = [stage.refined(RATIO[size] ** notch, notch) for stage in stages] if number else []
        return March(job, limits, Budget(job, MOST_WORK[size], TOO_LONG), route)

    pilot = march(0)
    readings, stages = pilot.readings(), merged(pilot.stages)
    del pilot
    if job.only_ratios and all((reading.doubt > 0.3 * reading.scale).all() for reading in readings):
        raise OutOfReach(readings[0].cause)

    def level(number: int) -> list[Reading]:
        return march(number).readings() if number else readings

    return refine(
        level,
        Geometric(gain=20, slowest=12),
        rtol=job.rtol,
        atol=job.atol,
        levels=10,
        cancel=job.cancelled if size else None,
    )
