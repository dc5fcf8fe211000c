"""Where an engine that cannot hold a point begins: at time 0, or one short Euler step after it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fokker_planck._axis import Array
from fokker_planck._problem import Problem
from fokker_planck._refinement import OutOfReach
from fokker_planck._starts import Known, Normal, differences


class Beginning(NamedTuple):
    t: float
    laws: list[Known]
    log_ratio: Callable[..., Array] | None  # log(p/q) without cancellation, up to a constant

    def box(self, depth: float) -> Array:
        extents = np.array([law.extent(depth) for law in self.laws])
        return np.stack([extents[:, :, 0].min(axis=0), extents[:, :, 1].max(axis=0)], axis=1)


def beginning(problem: Problem, first_time: float, accuracy: float) -> Beginning:
    """The error of the step falls with `accuracy`, so the levels of a refinement test it too."""
    if all(start.width.all() for start in problem.starts):
        return Beginning(0.0, problem.starts, problem.log_ratio)
    starts = [start for start in problem.starts if isinstance(start, Normal)]
    if len(starts) < len(problem.starts):
        raise OutOfReach("a point start beside a density is too rough for a high-order scheme")
    points_only = not any(start.variance.any() for start in starts)
    t = min(first_time, 1.0) * (0.1 * np.sqrt(accuracy) if points_only else accuracy)
    diffusion = problem.diffusion(t / 2)

    def pushed(law: int, start: Normal) -> Array:
        return t * np.array([problem.drift_at(law, k, t / 2, tuple(start.mean)) for k in range(problem.dimension)])

    own = Normal(starts[0].mean + pushed(0, starts[0]), starts[0].variance + 2 * t * diffusion[0], starts[0].period)
    if problem.q is None:
        return Beginning(t, [own], None)
    shift, spread = differences(*problem.origins)
    shift = shift + (pushed(0, starts[0]) - pushed(0, starts[1])) + pushed(1, starts[1])
    other = Normal(own.mean - shift, starts[1].variance + 2 * t * (diffusion[0] - diffusion[1]), starts[1].period)
    return Beginning(t, [own, other], partial(own.log_ratio, shift, spread + 2 * t * diffusion[1]))
