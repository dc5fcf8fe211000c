"""Weights on the nodes of a grid that give the mean of a function which the grid does not resolve, such as a 0-1 loss.

The function is integrated adaptively against the interpolant of the density, one axis inside another.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.polynomial import legendre
lazy from scipy.sparse import csr_array

from fokker_planck._axis import Array, Axis, Indices

Function = Callable[..., Array]


@cache
def lobatto(degree: int) -> tuple[Array, Array, Array]:
    """Nodes, weights and the derivative matrix on [-1, 1]."""
    top = legendre.Legendre.basis(degree)
    nodes = np.concatenate([[-1], np.sort(top.deriv().roots().real), [1]])
    values, identity = top(nodes), np.eye(degree + 1)
    slope = values[:, None] / values / (nodes[:, None] - nodes + identity) - identity
    return nodes, 2 / (degree * (degree + 1) * values**2), slope - np.diag(slope.sum(axis=1))


_POINTS, _WEIGHTS, _ = lobatto(6)  # no jump hides at an end
_HIGHEST_MODES = np.linalg.inv(legendre.legvander(_POINTS, 6))[-4:].T
_INSIDE = 1 - 1e-11  # keeps the end points off a jump that lies on the edge of an interval
_SPLIT = np.linspace(0, 1, 5)
MOST_ROUNDS = 18
MOST_GROWTH = 100  # intervals still open, as a multiple of those at the start
LINES_AT_ONCE = 2000


@dataclass
class AdaptiveWeights:
    """`marginals` has the shape of a typical density on each axis. The zeros of `kinks`, and `seeds`, end intervals."""

    function: Function
    axes: Sequence[Axis]
    marginals: Sequence[Array]
    kinks: Sequence[Function]
    seeds: Sequence[Array]
    tolerance: float
    unresolved: float = field(default=0.0, init=False)  # the largest relative error left where the splitting gave up

    def weights(self) -> Array:
        """[2, *nodes]: the weights for the function and for its absolute value."""
        return self._moments(np.empty((0, 1)))[0].reshape(2, *(len(axis.nodes) for axis in self.axes))

    def _moments(self, lines: Array) -> Array:
        """Integrate over the remaining axes for each column of leading coordinates: [line, 2, remaining nodes]."""
        k, count = lines.shape
        if k == len(self.axes):
            values = np.broadcast_to(self.function(*lines), (count,))
            return np.stack([values, abs(values)], axis=1)[:, :, None]
        if count > LINES_AT_ONCE // 10 ** (len(self.axes) - 1 - k):
            return np.concatenate([self._moments(part) for part in np.array_split(lines, 2, axis=1)])
        axis, innermost = self.axes[k], k == len(self.axes) - 1
        probe = np.ones(1)
        for marginal in self.marginals[k + 1 :]:
            probe = np.multiply.outer(probe, marginal).ravel()
        total = np.zeros((count * len(axis.nodes), 2 * len(probe)))
        owner, low, high = self._intervals(lines)
        budget, allowed = MOST_GROWTH * len(low), np.empty(0)
        for rounds in range(MOST_ROUNDS + 1):
            half = (high - low)[:, None] / 2
            points = low[:, None] + half * (1 + _INSIDE * _POINTS)
            inner = self._moments(np.vstack([np.repeat(lines[:, owner], len(_POINTS), axis=1), points.ravel()]))
            signed, size = (inner @ probe).T.reshape(2, *points.shape)
            # The rule is exact well past the highest mode, which counts for less where the modes fall steeply.
            middle, highest = abs(signed @ _HIGHEST_MODES).reshape(-1, 2, 2).sum(axis=2).T
            errors = half[:, 0] * highest * np.minimum(5 * highest / np.maximum(middle, highest + 1e-300), 1) ** 2
            if rounds == 0:
                # Along a line each cell is accurate in its own right, which serves rare events too.
                mass = 2 * half[:, 0] * (size.max(axis=1) if innermost else size.max())
                allowed = self.tolerance * np.maximum(mass, 1e-20 * mass.max())
            done = errors <= allowed
            if rounds == MOST_ROUNDS or np.sum(~done) * 4 > budget:
                self.unresolved = max(
                    self.unresolved, self.tolerance * np.max(errors[~done] / allowed[~done], initial=0)
                )
                done[:] = True
            kept = inner.reshape(len(low), len(_POINTS), -1)[done] * (half[done] * _WEIGHTS)[:, :, None]
            total += _spread(axis, count, np.repeat(owner[done], len(_POINTS)), points[done].ravel(), kept)
            if done.all():
                break
            cuts = low[~done, None] + 2 * half[~done] * _SPLIT
            low, high = cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
            owner, allowed = np.repeat(owner[~done], 4), np.repeat(allowed[~done], 4)
        return total.reshape(count, len(axis.nodes), 2, -1).swapaxes(1, 2).reshape(count, 2, -1)

    def _intervals(self, lines: Array) -> tuple[Indices, Array, Array]:
        """The cells of the next axis on each line, cut at the zeros of the kinks."""
        k, count = lines.shape
        axis = self.axes[k]
        # An interpolant of high order is all but smooth at a node, so in several dimensions cells are taken in pairs.
        edges = np.union1d(axis.edges[::2], axis.breaks) if len(self.axes) > 1 and axis.order > 2 else axis.edges
        edges = np.union1d(edges, np.clip(self.seeds[k], edges[0], edges[-1]))
        owner, low, high = (
            np.repeat(np.arange(count), len(edges) - 1),
            np.tile(edges[:-1], count),
            np.tile(edges[1:], count),
        )
        later = [
            np.average(axis.nodes, weights=marginal) for axis, marginal in zip(self.axes, self.marginals, strict=True)
        ]
        for kink in self.kinks:

            def on_lines(x: Array, which: Indices, kink: Function = kink) -> Array:
                return np.broadcast_to(kink(*lines[:, which], x, *later[k + 1 :]), x.shape)

            crossed = np.flatnonzero(np.sign(on_lines(low, owner)) * np.sign(on_lines(high, owner)) < 0)
            if len(crossed):
                roots = find_roots(on_lines, low[crossed], high[crossed], owner[crossed])
                owner, low, high = (
                    np.append(owner, owner[crossed]),
                    np.append(low, roots),
                    np.append(high, high[crossed]),
                )
                high[crossed] = roots
        return owner, low, high


def find_roots(function: Function, low: Array, high: Array, *arguments: Indices) -> Array:
    """A root in each bracket, by the Illinois rule, which needs one step for the usual linear function."""
    at_low, at_high = function(low, *arguments), function(high, *arguments)
    enough = 1e-13 * (abs(at_low) + abs(at_high))
    for _ in range(60):
        point = high - (high - low) * at_high / np.where(at_high == at_low, 1.0, at_high - at_low)
        value = function(point, *arguments)
        same = np.sign(value) == np.sign(at_high)
        low, at_low = np.where(same, low, high), np.where(same, at_low / 2, at_high)
        high, at_high = point, value
        if np.all(abs(value) <= enough):
            break
    return high


def _spread(axis: Axis, count: int, owner: Indices, points: Array, amounts: Array) -> Array:
    """Share the amount at each point among the nodes of its line, as interpolation does."""
    indices, coefficients = axis.stencil(points)
    columns = (indices + len(axis.nodes) * owner[:, None]).ravel()
    rows = np.arange(len(points) + 1) * axis.order
    matrix = csr_array((coefficients.ravel(), columns, rows), shape=(len(points), count * len(axis.nodes)))
    return np.asarray(matrix.T @ amounts.reshape(len(points), amounts.shape[-1]))
