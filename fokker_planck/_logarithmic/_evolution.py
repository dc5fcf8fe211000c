"""The equations for log p and for log(p/q), and their solution in time."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
lazy from scipy.integrate import DOP853, Radau

from fokker_planck._axis import Array, along
from fokker_planck._first_instant import Beginning
from fokker_planck._job import Budget, Job
from fokker_planck._logarithmic._polynomials import Polynomials
from fokker_planck._refinement import OutOfReach

MOST_IMPLICIT = 450  # unknowns, for which a dense Jacobian is affordable
UNSTABLE = "the logarithm of the density is not smooth enough for a polynomial"


def evolve(
    job: Job, space: Polynomials, start: Beginning, moments: Array, accuracy: float, budget: Budget
) -> Iterator[Array]:
    """[law, *nodes] at each of the `moments`: log p, and log(p/q) if there is a q. Neither is exactly normalised."""
    problem, axes = job.problem, range(job.problem.dimension)
    logs = [start.laws[0].log_density(*space.coordinates)]
    if start.log_ratio is not None:
        logs.append(start.log_ratio(*space.coordinates))
    state = np.array([np.broadcast_to(values, space.shape) for values in logs])

    @lru_cache(maxsize=4)
    def coefficients(t: float) -> tuple[Array, Array, Array]:
        drift = np.array([[problem.drift_at(law, k, t, space.coordinates) for law in range(len(state))] for k in axes])
        spreading = np.sum([along(space.first[k], drift[k], k + 1) for k in axes], axis=0)
        return drift[..., None], spreading[..., None], problem.diffusion(t)

    def velocity(t: float, flat: Array) -> Array:
        budget.spend(2000 + flat.size * (1 + max(space.shape) / 30))
        drift, spreading, diffusion = coefficients(0.0 if problem.autonomous else t)
        values = flat.reshape(*state.shape, -1)
        slope = np.array([along(space.first[k], values, k + 1) for k in axes])
        bend = np.sum([along(space.second[k], values, k + 1) for k in axes], axis=0)
        change = diffusion[0] * bend - spreading + ((diffusion[0] * slope[:, :1] - drift[:, :1]) * slope).sum(axis=0)
        if len(state) > 1:
            of_q = slope[:, 0] - slope[:, 1]
            change[1] += diffusion[1] * (bend[0] - bend[1]) + (
                (diffusion[0] * slope[:, 1] + diffusion[1] * of_q - drift[:, 1]) * of_q
            ).sum(axis=0)
        if not np.isfinite(change).all():
            raise OutOfReach(UNSTABLE)
        return change.reshape(flat.shape)

    # The ratio may be tiny everywhere, and then its errors must be too.
    growth = [abs(velocity(t, state.ravel()).reshape(state.shape)[-1]).max() for t in np.linspace(0, moments[-1], 5)]
    size = abs(state[-1]).max() or 1e-2 * max(growth) * min(job.times[0], 1.0) or 1e-8
    atol = np.repeat([accuracy, accuracy * min(size, 1.0)][: len(state)], state[0].size)
    method, t, steps = DOP853, start.t, 0
    for turn in job.diagnosis.turns(moments[-1]):
        while t < turn:
            solver = method(
                velocity, t, state.ravel(), turn, rtol=max(accuracy / 30, 3e-14), atol=atol, vectorized=True
            )
            while solver.t < turn and isinstance(solver, method):
                if solver.step():
                    raise OutOfReach(UNSTABLE)
                for moment in moments[(moments > solver.t_old) & (moments <= solver.t)]:
                    yield solver.dense_output()(moment).reshape(state.shape)
                steps += 1
                stiff = steps > 20 and solver.step_size < min(solver.t / 15, (moments[-1] - solver.t) / 150)
                if stiff and state.size <= MOST_IMPLICIT:
                    method = Radau
            t, state = solver.t, solver.y.reshape(state.shape)
