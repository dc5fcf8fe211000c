"""Scharfetter-Gummel jump rates between neighbouring nodes. Their equilibrium is the exact Gibbs law."""

from collections.abc import Sequence

import numpy as np

import sde
from fokker_planck._axis import Array, Axis, mesh
from fokker_planck._problem import Problem
from fokker_planck._sampling import sample

STEEPEST = 150.0  # a cell that climbs by more than this is as good as a wall


def jump_rates(problem: Problem, axes: Sequence[Axis], t: float) -> Array:
    """[axis, up or down, law, *nodes]: for p alone; or for p, for q, and for p minus q without cancellation."""
    shape, diffusion = tuple(len(axis.nodes) for axis in axes), problem.diffusion(t)
    rates = np.zeros((len(axes), 2, 2 * len(diffusion) - 1, *shape))
    for k, pushes in enumerate(_pushes(problem, axes, t)):
        axis, across = axes[k], (-1,) + (1,) * (len(axes) - 1)
        up, down = np.moveaxis(rates[k], k + 2, 2)
        pushes = np.ascontiguousarray(np.moveaxis(pushes, k + 1, 1))
        lengths = np.diff(axis.edges).reshape(across)
        forward, backward = (
            _conductances(pushes.reshape(len(pushes), -1), diffusion).reshape(2, -1, *pushes.shape[1:]) / lengths
        )
        up[:, : len(lengths)] = forward
        down[:, (np.arange(len(lengths)) + 1) % shape[k]] = backward
        up /= axis.weights.reshape(across)
        down /= axis.weights.reshape(across)
    return rates


def _pushes(problem: Problem, axes: Sequence[Axis], t: float) -> list[Array]:
    """For each axis, the integral of the drift from each node to the next: of p's, and of p's minus q's."""
    if problem.potentials is not None:
        # A potential may be infinite on a wall, so it is taken a hair inside.
        ends = [axis.edges.copy() for axis in axes]
        for x, walls in zip(ends, problem.walls, strict=True):
            x[[0, -1]] += np.where(x[[0, -1]] == walls, 1e-12, 0) * (x[[1, -2]] - x[[0, -1]])
        heights = np.array([sample(field, "the potential", t, *mesh(ends)) for field in problem.potentials])
        return [
            -np.diff(heights, axis=k + 1)[(slice(None), *(slice(len(axis.nodes)) for axis in axes))]
            for k in range(len(axes))
        ]
    pushes = []
    for k, axis in enumerate(axes):
        middles, lengths = (axis.edges[:-1] + axis.edges[1:]) / 2, np.diff(axis.edges)
        coordinates = mesh([middles if other is axis else other.nodes for other in axes])
        drifts = np.array([problem.drift_at(law, k, t, coordinates) for law in range(len(problem.drifts))])
        pushes.append(drifts * lengths.reshape(coordinates[k].shape))
    return pushes


@sde.compiled(error_model="numpy")
def _conductances(pushes: Array, diffusion: Array) -> Array:
    out = np.empty((2, 2 * len(pushes) - 1, pushes.shape[1]))
    own, other = diffusion[0], diffusion[0] - diffusion[-1]
    for i in range(pushes.shape[1]):
        for side, sign in enumerate((-1.0, 1.0)):
            climb = sign * pushes[0, i] / own
            out[side, 0, i] = own * _bernoulli(climb)
            if len(pushes) > 1:
                less = (sign * pushes[1, i] - climb * diffusion[1]) / other
                weight = _bernoulli(climb - less)
                out[side, 1, i] = other * weight
                if abs(less) < 0.01:  # two-point Gauss quadrature of the slope
                    slope = _bernoulli_slope(climb - 0.21132486540518713 * less) + _bernoulli_slope(
                        climb - 0.7886751345948129 * less
                    )
                    out[side, 2, i] = own * less * slope / 2 + diffusion[1] * weight
                else:
                    out[side, 2, i] = out[side, 0, i] - out[side, 1, i]
    return out


@sde.compiled(error_model="numpy")
def _bernoulli(u: float) -> float:
    u = min(u, STEEPEST)
    return u / np.expm1(u) if u else 1.0


@sde.compiled(error_model="numpy")
def _bernoulli_slope(u: float) -> float:
    if abs(u) < 0.03:
        return -1 / 2 + u / 6 - u**3 / 180 + u**5 / 5040
    weight = _bernoulli(u)
    return weight * (1 - weight - u) / u if u < STEEPEST else 0.0


def flow(rates: Array, masses: Array) -> Array:
    """The time derivative of `masses` [law, *nodes]."""
    change = np.zeros(masses.shape)
    for k, pair in enumerate(rates):
        for shift, rate in zip((1, -1), pair, strict=True):
            leaving = rate * masses
            if len(masses) > 1:
                leaving[2] = rate[0] * masses[2] + rate[2] * masses[1]
            change += np.roll(leaving, shift, axis=k + 1) - leaving
    return change
