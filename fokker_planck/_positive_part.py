"""The integral of max(f, 0) from the values of a smooth f on a grid: total variation and the hockey stick.

A sum over nodes would miss the corner where f changes sign, so the interpolant is integrated between its roots.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import sde
from fokker_planck._axis import Array, Axis, Indices, along, outer

LINES_PER_CELL = {2: (9, 6), 3: (3, 2)}  # two rules across the lines, by dimension; their difference is the doubt


def positive_part(values: Array, axes: Sequence[Axis]) -> tuple[Array, Array]:
    """The integral at each time of `values` [time, *nodes], and a bound on the error of the quadrature."""
    # On even nodes the interpolant errs as much as the scheme does, and the two errors can cancel on a level or two.
    plainer = [replace(axis, order=axis.order - 2) if axis.even and axis.order >= 10 else axis for axis in axes]
    if len(axes) == 1:
        best, other = (_along_lines(values, *axis.cell_polynomials) for axis in (axes[0], plainer[0]))
        return best, abs(best - other)
    results = np.array([_across_lines(frame, axes, plainer) for frame in values])
    return results[:, 0], 2 * abs(results[:, 0] - results[:, 1])


def _across_lines(frame: Array, axes: Sequence[Axis], plainer: Sequence[Axis]) -> list[float]:
    # Lines that cross the surface f = 0 squarely give integrals that vary smoothly from line to line.
    weighted = abs(frame) * outer([axis.weights for axis in axes])
    crossings = [np.sum(np.diff(frame > 0, axis=k) * np.delete(weighted, 0, k)) for k in range(len(axes))]
    direction = int(np.argmax(crossings))
    others = [axis for k, axis in enumerate(axes) if k != direction]
    results = []
    for count, line in zip(LINES_PER_CELL[len(axes)], (axes[direction], plainer[direction]), strict=True):
        lines, rules = np.moveaxis(frame, direction, -1), [axis.gauss_rule(count) for axis in others]
        for k, axis in enumerate(others):
            lines = along(axis.interpolation(rules[k][0]), lines, k)
        integrals = _along_lines(np.ascontiguousarray(lines).reshape(-1, lines.shape[-1]), *line.cell_polynomials)
        results.append(float(integrals @ outer([weights for _, weights in rules]).ravel()))
    return results


@sde.compiled(error_model="numpy")
def _along_lines(lines: Array, indices: Indices, to_monomials: Array, half: Array) -> Array:
    cells, order = indices.shape
    summaries = np.zeros((cells, 3, order))  # from the values to the left end, the right end and the mean
    for k in range(order):
        summaries[:, 0] += to_monomials[:, k] * (-1) ** k
        summaries[:, 1] += to_monomials[:, k]
        summaries[:, 2] += to_monomials[:, k] * (1 - k % 2) / (k + 1)
    totals, polynomial = np.zeros(len(lines)), np.empty(order)
    for row in range(len(lines)):
        for cell in range(cells):
            left = right = mean = 0.0
            for j in range(order):
                value = lines[row, indices[cell, j]]
                left += summaries[cell, 0, j] * value
                right += summaries[cell, 1, j] * value
                mean += summaries[cell, 2, j] * value
            bulge = 3 * abs(mean - (left + right) / 2)
            if (left > 0) == (right > 0) and min(abs(left), abs(right)) >= bulge:
                totals[row] += 2 * half[cell] * max(mean, 0.0)
                continue
            polynomial[:] = 0
            for k in range(order):
                for j in range(order):
                    polynomial[k] += to_monomials[cell, k, j] * lines[row, indices[cell, j]]
            totals[row] += half[cell] * _positive_area(polynomial)
    return totals


@sde.compiled(error_model="numpy")
def _positive_area(polynomial: Array) -> float:
    """On [-1, 1], for a polynomial with at most one turning point there."""
    turn = _root(polynomial, -1.0, 1.0, 1)
    area = 0.0
    for low, high in ((-1.0, turn), (turn, 1.0)):
        root = _root(polynomial, low, high, 0)
        for a, b in ((low, root), (root, high)):
            area += max(_value(polynomial, b, -1) - _value(polynomial, a, -1), 0.0)
    return area


@sde.compiled(error_model="numpy")
def _root(polynomial: Array, low: float, high: float, derivative: int) -> float:
    """A root between `low` and `high` by the Illinois rule, or `high` if the sign is the same at both."""
    at_low, at_high = _value(polynomial, low, derivative), _value(polynomial, high, derivative)
    if (at_low > 0) == (at_high > 0):
        return high
    for _ in range(30):
        point = (low * at_high - high * at_low) / (at_high - at_low)
        if abs(point - high) < 1e-8:  # the area is stationary at the root, so this is an error of 1e-16
            return point
        value = _value(polynomial, point, derivative)
        low, at_low = (low, at_low / 2) if (value > 0) == (at_high > 0) else (high, at_high)
        high, at_high = point, value
    return high


@sde.compiled(error_model="numpy")
def _value(polynomial: Array, x: float, derivative: int) -> float:
    """The polynomial (0), its derivative (1) or its integral from zero (-1)."""
    total = 0.0
    for k in range(len(polynomial) - 1, max(derivative, 0) - 1, -1):
        total = total * x + polynomial[k] * (1.0 if derivative == 0 else k if derivative == 1 else 1 / (k + 1))
    return total * x if derivative == -1 else total
