"""Integrals of exp(-energy) and of f exp(-energy), adaptively along one axis inside another.

Every line is cut at its own kinks, so a kink or a jump that is oblique to the axes costs no accuracy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

import sde
from fokker_planck._axis import Array, Flags, Indices
from fokker_planck._equilibrium._boxes import DEPTH
from fokker_planck._quadrature import find_roots

_DEGREE = 20
_NODES = np.polynomial.chebyshev.chebpts2(_DEGREE + 1)  # with both ends, so that no jump hides there
_TO_MODES = np.linalg.inv(np.polynomial.chebyshev.chebvander(_NODES, _DEGREE))
_WEIGHTS = 2 / (1 - np.arange(0, _DEGREE + 1, 2) ** 2) @ _TO_MODES[::2]
_INSIDE = 1 - 1e-13
_MOST_ROUNDS = 50
_MOST_GROWTH = 40  # panels still open, as a multiple of those at the start
_POINTS_AT_ONCE = 200_000


@dataclass
class Nested:
    """`integrand(*coordinates)` gives the log density, at most about 0, and [point, 3]: the density times 1, f, |f|."""

    integrand: Callable[..., tuple[Array, Array]]
    edges: Sequence[Array]
    kinks: Sequence[sde.Field]
    tolerance: float

    def integrate(self) -> tuple[Array, Array]:
        """The three integrals and their errors. The last is only a scale, and is not refined for."""
        self._whole: Array | None = None
        self._kinks = [[kink for kink in self.kinks if _last_axis(kink) == axis] for axis in range(len(self.edges))]
        if len(self.edges) > 1:
            self._whole = self._lines(np.empty((0, 1)), rounds=0)[1][0]
        _, values, errors = self._lines(np.empty((0, 1)), _MOST_ROUNDS)
        return values[0], errors[0]

    def _lines(self, lines: Array, rounds: int) -> tuple[Array, Array, Array]:
        """For each column of leading coordinates: the largest log density seen, the integrals and their errors."""
        axis, count = lines.shape
        if axis == len(self.edges):
            logs, values = self.integrand(*lines)
            return logs, values, np.zeros_like(values)
        if count > 1 and count * len(self.edges[axis]) * _DEGREE > _POINTS_AT_ONCE:
            halves = [self._lines(half, rounds) for half in np.array_split(lines, 2, axis=1)]
            return tuple(map(np.concatenate, zip(*halves, strict=True)))  # type: ignore[return-value]
        edges = self.edges[axis]
        owner, low, high = np.repeat(np.arange(count), len(edges) - 1), *np.tile([edges[:-1], edges[1:]], count)
        for kink in self._kinks[axis] * 2:  # twice, since one cut can reveal the zeros of another kink
            owner, low, high = _cut(kink, lines, owner, low, high)
        peak, total, error = np.full(count, -np.inf), np.zeros((count, 3)), np.zeros((count, 3))
        budget = _MOST_GROWTH * len(low) + 1000
        # A line may be rough in proportion to its own integral, or to the average line's.
        floor = 0 if self._whole is None else self._whole / np.prod([np.ptp(e) for e in self.edges[:axis]])
        for done_rounds in range(rounds + 1):
            half = (high - low)[:, None] / 2
            points = low[:, None] + half * (1 + _INSIDE * _NODES)
            inner = self._lines(np.vstack([np.repeat(lines[:, owner], len(_NODES), axis=1), points.ravel()]), rounds)
            logs, values = inner[0].reshape(points.shape), inner[1].reshape(*points.shape, 3)
            sums, inherited = half * (_WEIGHTS @ values), half * (_WEIGHTS @ inner[2].reshape(values.shape))
            own = 2 * half * abs(_TO_MODES[-4:] @ values).sum(axis=1)
            size = np.maximum(total + _by_line(owner, sums, count), floor)[owner][:, [0, 2]]
            done = (own[:, :2] <= self.tolerance * size + 4 * inherited[:, :2]).all(axis=1) & ~_may_hide_a_peak(logs)
            if done_rounds == rounds or 2 * np.sum(~done) > budget:
                done[:] = True
            np.maximum.at(peak, owner, logs.max(axis=1))
            total += _by_line(owner[done], sums[done], count)
            error += _by_line(owner[done], (own + inherited)[done], count)
            if done.all():
                break
            owner, low, high = owner[~done], low[~done], high[~done]
            middle = (low + high) / 2
            owner, low, high = np.tile(owner, 2), np.append(low, middle), np.append(middle, high)
        return peak, total, error


def _last_axis(field: sde.Field) -> int:
    return max((axis for axis in range(field.dimension) if not field.derivative(axis).is_zero), default=0)


def _by_line(owner: Indices, amounts: Array, count: int) -> Array:
    return np.stack([np.bincount(owner, column, count) for column in amounts.T], axis=1)


def _may_hide_a_peak(logs: Array) -> Flags:
    """Whether the log density bends so sharply at its largest node that a peak could lie beside it."""
    around = np.clip(logs.argmax(axis=1), 1, _DEGREE - 1)[:, None] + np.arange(-1, 2)
    near = np.maximum(np.take_along_axis(logs, around, axis=1), -1e300)
    left, right = _NODES[around[:, 1]] - _NODES[around[:, 0]], _NODES[around[:, 2]] - _NODES[around[:, 1]]
    bend = ((near[:, 1] - near[:, 0]) / left - (near[:, 2] - near[:, 1]) / right) * np.maximum(left, right)
    return (bend > 6) & (near.max(axis=1) + bend > -DEPTH) & (near.min(axis=1) > -1e300)


def _cut(kink: sde.Field, lines: Array, owner: Indices, low: Array, high: Array) -> tuple[Indices, Array, Array]:
    """Cut each panel at the first change of sign of `kink` among its nodes."""

    def along(x: Array, which: Indices) -> Array:
        return kink(*lines[:, which], x, *np.zeros(kink.dimension - len(lines) - 1))

    points = low[:, None] + (high - low)[:, None] * (1 + (1 - 1e-9) * _NODES[::2]) / 2
    signs = np.sign(along(points, owner[:, None]))
    changes = (signs[:, :-1] * signs[:, 1:] <= 0) & (signs[:, :-1] != signs[:, 1:])
    crossed = np.flatnonzero(changes.any(axis=1))
    if not len(crossed):
        return owner, low, high
    first = changes[crossed].argmax(axis=1)
    roots = find_roots(along, points[crossed, first], points[crossed, first + 1], owner[crossed])
    owner, low, high = np.append(owner, owner[crossed]), np.append(low, roots), np.append(high, high[crossed])
    high[crossed] = roots
    return owner, low, high
