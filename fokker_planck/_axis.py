"""One axis of a tensor grid: its nodes, its quadrature, and interpolation that never crosses a kink."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

import sde

Array = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Axis:
    """Increasing `nodes` with quadrature `weights`.

    `breaks` holds both ends and every point where a density may have a kink. Between two breaks a density is
    interpolated through the `order` nearest nodes. A periodic axis has no node at its upper end.
    """

    nodes: Array
    weights: Array
    breaks: Array
    order: int = 10
    periodic: bool = False
    seamless: bool = False  # periodic, and smooth where the ends meet
    rim: tuple[float, float] = (0.0, 0.0)  # widths of the bands in which an integrand must have died out; 0 at a wall

    @classmethod
    def uniform(cls, nodes: Array, order: int = 12) -> Axis:
        """Evenly spaced nodes, for a density that is negligible at both ends."""
        spacing = (nodes[-1] - nodes[0]) / (len(nodes) - 1)
        return cls(nodes, np.full(len(nodes), spacing), nodes[[0, -1]], order, rim=(1.5 * spacing, 1.5 * spacing))

    @cached_property
    def edges(self) -> Array:
        """The ends of the cells on each of which the interpolant is one polynomial."""
        return np.union1d(self.nodes, self.breaks)

    @property
    def even(self) -> bool:
        return bool((self.weights == self.weights[0]).all())

    @property
    def rim_counts(self) -> tuple[int, int]:
        """The numbers of nodes in the two rims."""
        low, high = self.nodes.searchsorted((self.breaks[0] + self.rim[0], self.breaks[-1] - self.rim[1]))
        return int(low) * (self.rim[0] > 0), int(len(self.nodes) - high) * (self.rim[1] > 0)

    def stencil(self, points: Array) -> tuple[Indices, Array]:
        """Node numbers and coefficients, [point, order], that interpolate at `points`; zero outside the axis."""
        if not self.periodic:
            return _lagrange(self.nodes, self.breaks, self.order, np.ascontiguousarray(points))
        low, period = self.breaks[0], self.breaks[-1] - self.breaks[0]
        nodes = np.concatenate([self.nodes - period, self.nodes, self.nodes + period])
        inner = self.breaks[1:-1] if self.seamless else self.breaks
        breaks = np.concatenate([nodes[:1], inner, nodes[-1:]])
        indices, coefficients = _lagrange(nodes, breaks, self.order, low + (points - low) % period)
        return indices % len(self.nodes), coefficients

    def interpolation(self, points: Array) -> Array:
        """The matrix [point, node] of `stencil`."""
        indices, coefficients = self.stencil(points)
        flat = (indices + len(self.nodes) * np.arange(len(points))[:, None]).ravel()
        return sums_by_index(flat, coefficients, len(points) * len(self.nodes)).reshape(len(points), -1)

    def gauss_rule(self, count: int) -> tuple[Array, Array]:
        """Points and weights of a Gauss rule with `count` points in each cell."""
        points, weights = np.polynomial.legendre.leggauss(count)
        half = np.diff(self.edges)[:, None] / 2
        return (self.edges[:-1, None] + half * (1 + points)).ravel(), (half * weights).ravel()

    @cached_property
    def smooth_weights(self) -> Array:
        """Weights that integrate the interpolant, and so keep its order on uneven nodes."""
        if self.even:
            return self.weights
        points, weights = self.gauss_rule((self.order + 1) // 2)
        indices, coefficients = self.stencil(points)
        return sums_by_index(indices, coefficients * weights[:, None], len(self.nodes))

    @cached_property
    def cell_polynomials(self) -> tuple[Indices, Array, Array]:
        """Each cell's nodes, the map from their values to monomial coefficients on [-1, 1], and its half width."""
        samples = np.polynomial.chebyshev.chebpts1(self.order)
        half = np.diff(self.edges) / 2
        indices, coefficients = self.stencil((self.edges[:-1, None] + half[:, None] * (1 + samples)).ravel())
        to_monomials = np.linalg.inv(np.vander(samples, increasing=True))
        middle = np.ascontiguousarray(indices[self.order // 2 :: self.order])
        return middle, to_monomials @ coefficients.reshape(len(half), self.order, self.order), half

    @cached_property
    def slopes(self) -> list[tuple[Any, Array]]:
        """For each side of the nodes: a sparse derivative matrix, and that side's share of the node's weight."""
        indices, to_monomials, half = self.cell_polynomials
        powers, sides = np.arange(self.order), []
        for cells, end in (
            (np.searchsorted(self.edges, self.nodes) + shift, end) for shift, end in ((-1, 1.0), (0, -1.0))
        ):
            present = self.periodic | ((cells >= 0) & (cells < len(half)))
            cells %= len(half)
            rows = (powers * end ** (powers - 1)) @ to_monomials[cells] / half[cells, None]
            starts = np.arange(len(cells) + 1) * self.order
            matrix = csr_array((rows.ravel(), indices[cells].ravel(), starts), shape=(len(cells), len(cells)))
            sides.append((matrix, half[cells] * present))
        return [(matrix, width / (sides[0][1] + sides[1][1])) for matrix, width in sides]


def mesh(axes: Sequence[Array]) -> tuple[Array, ...]:
    """The coordinates of a tensor grid, as arrays that broadcast against each other."""
    return tuple(x.reshape((-1,) + (1,) * (len(axes) - 1 - k)) for k, x in enumerate(axes))


def outer(factors: Sequence[Array]) -> Array:
    return reduce(np.multiply.outer, factors)


def along(matrix: Any, values: Array, axis: int) -> Array:
    """Apply a dense or sparse `matrix` to one axis of `values`."""
    turned = values.swapaxes(0, axis)
    return np.asarray(matrix @ turned.reshape(len(turned), -1)).reshape(-1, *turned.shape[1:]).swapaxes(0, axis)


@sde.compiled(error_model="numpy")
def _lagrange(nodes: Array, breaks: Array, order: int, points: Array) -> tuple[Indices, Array]:
    indices = np.zeros((len(points), order), np.int64)
    coefficients = np.zeros((len(points), order))
    firsts, ends = np.searchsorted(nodes, breaks[:-1]), np.searchsorted(nodes, breaks[1:], side="right")
    scales, scaled_from = np.empty(order), (-1, -1)
    for row, x in enumerate(points):
        if not breaks[0] <= x <= breaks[-1]:
            continue
        piece = min(np.searchsorted(breaks, x, side="right"), len(breaks) - 1) - 1
        count = min(order, ends[piece] - firsts[piece])
        first = min(max(np.searchsorted(nodes, x) - count // 2, firsts[piece]), ends[piece] - count)
        if scaled_from != (first, count):
            scaled_from = (first, count)
            for j in range(count):
                product = 1.0
                for k in range(count):
                    if k != j:
                        product *= nodes[first + j] - nodes[first + k]
                scales[j] = 1 / product
        before, after = 1.0, 1.0
        for j in range(count):
            indices[row, j] = first + j
            coefficients[row, j] = before * scales[j]
            before *= x - nodes[first + j]
        for j in range(count - 1, -1, -1):
            coefficients[row, j] *= after
            after *= x - nodes[first + j]
    return indices, coefficients


def sums_by_index(indices: Indices, values: Array, count: int) -> Array:
    return np.asarray(np.bincount(indices.ravel(), values.ravel(), count), float)
