"""A chain's law before a step, as point masses on nodes that are fine enough for the step's noise."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import brentq

import fokker_planck as fp
import sde
from verification._quantities import Estimate, NotApplicable, Quantities
from verification._within_step._mixture import Array

_MOST_COMPONENTS = {1: 2e7, 2: 1.5e5}  # over all checkpoints
_LEVELS = 6


@dataclass(frozen=True)
class Cloud:
    """`masses[checkpoint, node]` at `points[node, coordinate]`, the tensor grid of `axes`, with their `weights`."""

    axes: list[Array]
    points: Array
    weights: Array
    masses: Array


def density(chain: sde.SGLD, steps: NDArray[np.int64], points: Array, rtol: float) -> Array:
    with warnings.catch_warnings():
        warnings.simplefilter("error", sde.ConvergenceWarning)
        return fp.solve(chain, steps, rtol=rtol).density(points)


def box_of(q: Quantities, chains: list[sde.SGLD], steps: NDArray[np.int64]) -> Array:
    def hull(_: Quantities) -> Array:
        boxes = np.array([fp.solve(chain, steps).box for chain in chains])
        return np.stack([boxes[:, :, 0].min(axis=0), boxes[:, :, 1].max(axis=0)], axis=1)

    return q.but(rtol=0.0).cached(("box", len(chains), steps.tobytes()), hull)


def grid_points(axes: list[Array]) -> Array:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def _kinks(chain: sde.SGLD, box: Array) -> Array:
    """In one dimension, where a gradient jumps or bends."""
    x = np.linspace(box[0, 0], box[0, 1], 2001)
    kinks = chain.objective.average(chain.data.points, np.arange(1, len(chain.data.points) + 1)).kinks()
    if not kinks:
        return np.empty(0)
    return np.array([brentq(k, x[i], x[i + 1]) for k in kinks for i in np.flatnonzero(np.diff(k(x) > 0))])


def clouds(q: Quantities, chains: list[sde.SGLD], level: int, copies: int) -> list[Cloud]:
    """Each chain's law before each checkpoint's step, on shared nodes. A node will become `copies` components."""
    first, before = chains[0], q.at - 1
    box = box_of(q, chains, np.union1d(before, q.at))
    box = box.mean(axis=1, keepdims=True) + np.ptp(box, axis=1, keepdims=True) * [-0.5, 0.5] * (1 + level / 4)
    from_point = (before == 0) & (q.scenario.sigma0 == 0)
    widths = [*first.noise[np.union1d(np.maximum(before - 1, 0), before)], *[q.scenario.sigma0] * bool(0 in before)]
    kinks = np.concatenate([_kinks(chain, box) for chain in chains]) if first.dimension == 1 else np.empty(0)
    # Without kinks the midpoint rule converges exponentially, on half the nodes.
    order, panel = (10, 4.0) if len(kinks) else (1, 0.75)
    nodes, shares = np.polynomial.legendre.leggauss(order)
    counts = np.ceil(np.ptp(box, axis=1) / (panel * min(filter(None, widths))) * 1.4**level).astype(int)
    components = np.prod(counts * float(order)) * copies * np.sum(~from_point)
    if components > _MOST_COMPONENTS[first.dimension] * 1.8 ** (first.dimension * min(level, 1)):
        raise NotApplicable(
            f"the laws inside the steps would take {components:.0e} Gaussian components; "
            "ask for fewer checkpoints, or larger steps"
        )
    axes, weights = [], np.ones(1)
    for ends, count in zip(box, counts, strict=True):
        edges = np.union1d(np.linspace(ends[0], ends[1], count + 1), kinks)
        half = np.diff(edges)[:, None] / 2
        axes.append((edges[:-1, None] + half * (1 + nodes)).ravel())
        weights = np.outer(weights, half * shares).ravel()
    # The last node is the origin, which carries a point start.
    points, found = np.vstack([grid_points(axes), np.zeros(first.dimension)]), []
    for chain in chains:
        masses = np.zeros((len(before), len(points)))
        masses[from_point, -1] = 1
        if not from_point.all():
            masses[~from_point, :-1] = density(chain, before[~from_point], points[:-1], tolerance(q)) * weights
        found.append(Cloud(axes, points, weights, masses))
    return found


def tolerance(q: Quantities) -> float:
    """For the densities, which are accurate relative to their peak, and so need to be much better than the result."""
    return max(q.rtol / 1000, 1e-11)


def refined(q: Quantities, values_at: Callable[[int], tuple[Array, Array]]) -> Estimate:
    """`values_at(level)` gives values and their scale, on finer nodes and a wider box at each level."""
    values, error = values_at(0)[0], np.full(len(q.at), np.inf)
    for level in range(1, _LEVELS):
        try:
            previous, (values, scale) = values, values_at(level)
        except NotApplicable:
            break
        error = 4 * abs(values - previous) + 100 * tolerance(q) * scale
        if np.all(error <= max(q.rtol, 200 * tolerance(q)) * scale):
            return Estimate.of(values, error)
    q.notes.unconverged["the quadrature inside a step did not settle"] = None
    return Estimate.of(values, error)
