"""The engine for ratios of far tails in smooth problems: it evolves log p and log(p/q) as polynomials.

Nothing underflows, and a tail a hundred standard deviations out costs no more than the bulk. It suits laws that stay
in one lump or a few; where the logarithm has corners, its levels disagree and the lattice takes over.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from fokker_planck._axis import Array
from fokker_planck._error_models import Geometric
from fokker_planck._first_instant import beginning
from fokker_planck._job import Budget, Job
from fokker_planck._logarithmic._evolution import UNSTABLE, evolve
from fokker_planck._logarithmic._polynomials import Polynomials
from fokker_planck._logarithmic._windows import DEPTH, Laws
from fokker_planck._observables import Between, Fisher
from fokker_planck._refinement import Estimate, OutOfReach, refine
from fokker_planck._snapshot import Reading
from fokker_planck._starts import Normal

MOST_DEGREE = (200, 56, 20)  # by dimension
MOST_WORK = (1e8, 3e8, 4e8)
MOST_WIDENINGS = 25
WATCHED = 8  # further moments at which the laws must lie in the box


def suits_logarithms(job: Job) -> bool:
    problem = job.problem
    ratios = all(isinstance(observable, Between | Fisher) for observable in job.observables)
    normal = all(isinstance(start, Normal) for start in problem.starts) and (problem.fixed is None or problem.q is None)
    tails = problem.fixed is None or isinstance(problem.fixed, Normal) or problem.fixed.law.exact_tails
    return ratios and normal and tails and problem.p.domain is None and job.diagnosis.smooth and job.times[0] > 0


def solve_in_logarithms(job: Job) -> list[Estimate]:
    import scipy.integrate  # noqa: F401  (loads its copy of the linear algebra library, so that the limit reaches it)

    problem, size = job.problem, job.problem.dimension - 1
    budget, first = Budget(job, MOST_WORK[size], UNSTABLE), max(min(job.rtol or 1.0, 1e-4) / 10, 1e-10)
    moments = np.union1d(job.times, np.linspace(0, job.times[-1], WATCHED + 1)[1:])
    extents = np.array([law.extent(1.3 * DEPTH) for law in [*problem.starts, *filter(None, [problem.fixed])]])
    spread = 10 * np.sqrt(2 * problem.diffusion(0.0)[0] * min(job.times[-1], 0.1))
    box = np.stack([extents[:, :, 0].min(axis=0) - spread, extents[:, :, 1].max(axis=0) + spread], axis=1)

    def level(number: int) -> list[Reading]:
        nonlocal box
        accuracy = first / 8**number
        start = beginning(problem, job.times[0], accuracy)
        for _ in range(MOST_WIDENINGS):
            wider = box + 0.03 * number * np.ptp(box, axis=1)[:, None] * [-1, 1]
            space, rows = Polynomials(wider, _degrees(job, wider, number)), []
            for t, logs in zip(moments, evolve(job, space, start, moments, accuracy, budget), strict=True):
                laws = Laws(space, logs, problem.fixed, 1.25**number)
                if t in job.times:
                    rows.append([laws.read(o, t) for o in job.observables if isinstance(o, Between | Fisher)])
                if laws.reached.any():
                    box = box + laws.reached * np.ptp(box, axis=1)[:, None] * [-0.4, 0.4]
                    break
            else:
                job.advance(1)
                return [
                    (r := Reading.joined(parts)).doubting(accuracy * r.scale, "") for parts in zip(*rows, strict=True)
                ]
        raise OutOfReach("the integrand keeps rising outwards")

    # Its matrices are small, and threads of the linear algebra library only get in each other's way.
    with np.errstate(all="ignore"), threadpool_limits(1, "blas"):
        return refine(level, Geometric(gain=5, slowest=10), rtol=job.rtol, atol=job.atol, levels=7)


def _degrees(job: Job, box: Array, level: int) -> list[int]:
    """Enough for the drifts on the first level, so that no level is blind to a part of them."""
    problem, most = job.problem, MOST_DEGREE[len(box) - 1]
    if job.diagnosis.features(box, job.times[-1]):
        raise OutOfReach(UNSTABLE)
    probe, needed = Polynomials(box, [2 * most] * len(box)), np.ones(len(box))
    for t in [0.0] if problem.autonomous else np.linspace(0, job.times[-1], 7):
        for law, axis in np.ndindex(len(problem.drifts), len(box)):
            needed = np.maximum(needed, probe.needed_degrees(problem.drift_at(law, axis, t, probe.coordinates), 1e-5))
    # Linear drifts keep the logarithms quadratic. Any other makes them richer than the drift itself.
    base = needed + 2 if needed.max() == 1 else np.maximum(needed + 2, (24, 16, 8)[len(box) - 1])
    degrees = np.maximum(np.round(base * 1.3**level), base + level)
    if degrees.max() > most:
        raise OutOfReach(UNSTABLE)
    return [int(degree) for degree in degrees]
