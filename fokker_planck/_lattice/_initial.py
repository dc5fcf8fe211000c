"""The starts, as masses on the nodes of a lattice."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

import sde
from fokker_planck._axis import Array, Axis, Flags, mesh, outer
from fokker_planck._problem import Problem
from fokker_planck._quadrature import AdaptiveWeights
from fokker_planck._starts import Known, Normal, normalised


def initial_masses(problem: Problem, axes: Sequence[Axis], sampled: bool = False) -> tuple[Array, Array]:
    """[p] or [p, q, gap], and the logarithms of the masses of p and q, which do not underflow.

    A user's density is shared out among the nodes, unless it is to be `sampled` at them.
    """
    same = problem.q is not None and problem.origins[0] == problem.origins[1]
    logs = [_log_masses(start, axes, sampled) for start in problem.starts[: 1 if same else None]] * (1 + same)
    if not all(np.isfinite(values.max()) for values in logs):
        raise sde.InputError("the start has no mass inside its box and the domain")
    smooth = not any(is_point(start).any() for start in problem.starts)
    ratio = problem.log_ratio(*mesh([axis.nodes for axis in axes])) if problem.log_ratio and smooth else None
    totals = [values.max() + np.log(np.exp(values - values.max()).sum()) for values in logs]
    return normalised(logs, 1.0, ratio), np.array([values - total for values, total in zip(logs, totals, strict=True)])


def is_point(start: Known) -> Flags:
    """On each axis, whether the start is narrower than floating point can tell from a point."""
    return start.width <= 1e-10 * np.maximum(abs(start.extent(0)[:, 0]), 1e-20)


def _log_masses(start: Known, axes: Sequence[Axis], sampled: bool) -> Array:
    log_weights = np.log(outer([axis.weights for axis in axes]))
    if isinstance(start, Normal):
        factors = []
        for k, (axis, point) in enumerate(zip(axes, is_point(start), strict=True)):
            if point:
                offsets = abs(axis.edges - start.centre[k])
                factors.append(np.where(np.arange(len(axis.nodes)) == offsets.argmin() % len(axis.nodes), 0.0, -np.inf))
            else:
                factors.append(start.marginal(k).log_density(axis.nodes))
        return sum(mesh(factors), log_weights)
    if sampled or not isinstance(start.law, sde.Density):
        return start.log_density(*mesh([axis.nodes for axis in axes])) + log_weights
    hats = [replace(axis, order=2) for axis in axes]
    flat, kinks = (
        [np.ones(len(axis.nodes)) for axis in axes],
        [partial(kink, t=0.0) for kink in start.law.field.kinks()],
    )
    masses = AdaptiveWeights(start.law, hats, flat, kinks, [np.empty(0)] * len(axes), 1e-9).weights()[0]
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(masses, 0))
