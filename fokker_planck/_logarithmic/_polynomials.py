"""Polynomials on a box, held by their values at Chebyshev points."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial import chebyshev

from fokker_planck._axis import Array, Indices, along, mesh


class Polynomials:
    def __init__(self, box: Array, degrees: Sequence[int]) -> None:
        self.box, self.centre, self.half = box, box.mean(axis=1), np.ptp(box, axis=1) / 2
        points = [chebyshev.chebpts2(degree + 1) for degree in degrees]
        self.shape = tuple(map(len, points))
        self.coordinates = mesh([c + h * x for c, h, x in zip(self.centre, self.half, points, strict=True)])
        self.to_series = [_to_series(degree) for degree in degrees]
        self.first = [_derivative(x) / half for x, half in zip(points, self.half, strict=True)]
        self.second = [matrix @ matrix for matrix in self.first]
        for matrix in self.second:
            matrix[[0, -1]] = matrix[[1, -2]]  # the condition at the sides: a parabola carries on as it is

    def at(self, values: Array, nodes: Sequence[Array]) -> Array:
        """The polynomial with these `values`, on another tensor grid."""
        for k, x in enumerate(nodes):
            basis = chebyshev.chebvander((x - self.centre[k]) / self.half[k], self.shape[k] - 1)
            values = along(basis, along(self.to_series[k], values, k), k)
        return values

    def needed_degrees(self, values: Array, tolerance: float) -> Indices:
        """On each axis, the last degree whose coefficient matters."""
        for k, matrix in enumerate(self.to_series):
            values = along(matrix, values, k)
        matters = np.argwhere(abs(values) > tolerance * abs(values).max())
        return matters.max(axis=0, initial=0)


def _to_series(degree: int) -> Array:
    angles = np.pi * np.outer(np.arange(degree + 1), np.arange(degree, -1, -1)) / degree
    ends = np.where(np.arange(degree + 1) % degree, 1.0, 0.5)
    return 2 / degree * np.cos(angles) * np.outer(ends, ends)


def _derivative(points: Array) -> Array:
    weights = (-1.0) ** np.arange(len(points)) * np.where(np.arange(len(points)) % (len(points) - 1), 1, 0.5)
    matrix = np.outer(1 / weights, weights) / (points[:, None] - points + np.eye(len(points)))
    return matrix - np.diag(matrix.sum(axis=1))
