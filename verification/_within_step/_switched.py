"""Theorem 7's third chain, which trains on S for the first half of the steps and on S' for the rest."""

from typing import Any

import numpy as np
lazy from scipy import ndimage

import fokker_planck as fp
import sde
from verification._quantities import Estimate, Quantities, law, quantity
from verification._within_step._before import box_of, density, grid_points, refined, tolerance
from verification._within_step._mixture import Array


def _switch(q: Quantities) -> int:
    return len(q.step_sizes) // 2


@quantity("at_switch", "expression", process="sgld")
def _at_switch(q: Quantities, expression: sde.Node) -> Estimate:
    """The argument halfway through the steps, or now if that is earlier."""
    return q.but(at=np.minimum(q.at, _switch(q))).evaluate(expression)


def _start_at_switch(q: Quantities, level: int) -> sde.Gaussian | sde.Density:
    """The law on S at the switch, as a quintic spline through its density."""
    chain, steps = law(q, "S"), np.array([_switch(q)])
    if not steps[0]:
        return chain.initial
    box = box_of(q, [chain], steps)
    box = box.mean(axis=1, keepdims=True) + np.ptp(box, axis=1, keepdims=True) * [-0.5, 0.5] * (1 + level / 4)
    axes = [np.arange(low, high, chain.noise[steps[0] - 1] / 3 / 1.5**level) for low, high in box]
    values = density(chain, steps, grid_points(axes), tolerance(q)).reshape([len(axis) for axis in axes])
    spline = ndimage.spline_filter(values, 5)

    def interpolant(*coordinates: Array) -> Array:
        indices = [np.ravel(x - axis[0]) / (axis[1] - axis[0]) for x, axis in zip(coordinates, axes, strict=True)]
        return np.maximum(ndimage.map_coordinates(spline, indices, order=5, prefilter=False), 0).reshape(
            coordinates[0].shape
        )

    return sde.Density(interpolant, [(axis[0], axis[-1]) for axis in axes])


def _second_half(chain: sde.SGLD, switch: int, start: sde.Gaussian | sde.Density) -> sde.SGLD:
    settings = {name: getattr(chain, name) for name in ("batch_size", "sampling", "weight_decay")}
    steps, noise = chain.step_sizes[switch:], chain.noise[switch:]
    return sde.SGLD(chain.objective, chain.data, step_sizes=steps, noise=noise, initial=start, **settings)


@quantity("switched_hellinger", process="sgld", needs_grid=True)
def _switched_hellinger(q: Quantities) -> Any:
    """The squared Hellinger distance between the law on S and that of a chain that changes to S′ halfway."""
    switch, later = _switch(q), q.at > _switch(q)
    hellinger = [fp.Between(sde.Divergence("squared_hellinger"))]

    def compute(q: Quantities) -> Estimate:
        solver_error = np.zeros(len(q.at))

        def values_at(level: int) -> tuple[Array, Array]:
            start, values = _start_at_switch(q, level), np.zeros(len(q.at))
            first, second = (_second_half(law(q, name), switch, start) for name in ("S", "S'"))
            found = q.estimate(fp.measure(first, second, q.at[later] - switch, hellinger, rtol=q.rtol / 10)[0])
            values[later], solver_error[later] = found.value, found.error
            return values, values

        estimate = refined(q, values_at)
        return Estimate.between(
            estimate.value, np.maximum(estimate.low - solver_error, 0), estimate.high + solver_error
        )

    return q.cached("switched_hellinger", compute) if later.any() else 0.0
