"""One function to maximise over R^d and the data rows, with its bounds on boxes."""

from functools import lru_cache
from itertools import product

import numpy as np
import sympy

import sde
from verification._constants import _boxes
from verification._constants._affine import Symbols, gradient, symbols_in
from verification._constants._gauges import Gauge
from verification._constants._model import Entries, Model, program
from verification._constants._rows import RowTree
from verification._constants._supremum import Array, Indices


def switches(expressions: tuple[sympy.Expr, ...]) -> tuple[sympy.Expr, ...]:
    """The `step` and `sign` terms, at which an expression may jump."""
    return tuple(dict.fromkeys(call for expression in expressions for call in _switches_in(expression)))


@lru_cache(maxsize=1 << 16)
def _switches_in(node: sympy.Expr) -> tuple[sympy.Expr, ...]:
    return (node,) * (type(node).__name__ in ("Step", "Sign")) + switches(node.args)


@lru_cache(maxsize=256)
def _structure(entries: Entries) -> tuple[Symbols, Symbols, bool]:
    used = set().union(*(symbols_in(expression) for expression in entries.expressions))
    variables = tuple(variable for variable in entries.variables if variable in used)
    return variables, sum(entries.parameters, variables), bool(switches(entries.expressions))


@lru_cache(maxsize=256)
def _slope_program(entries: Entries) -> sde.IntervalProgram:
    variables, symbols, _ = _structure(entries)
    jacobian = [slope for expression in entries.expressions for slope in gradient(expression, variables)]
    return sde.IntervalProgram([*jacobian, *switches(entries.expressions)], symbols)


def _merge_round_off(column: Array) -> Array:
    """Make equal the values that differ by round-off only, which times an unbounded shape would look infinite."""
    order = np.argsort(column)
    ascending = column[order]
    is_new = np.append(True, ~(np.diff(ascending) <= 1e-14 * np.abs(ascending[1:])))
    return ascending[is_new][np.cumsum(is_new) - 1][np.argsort(order)]


class Problem:
    """gauge(entries(w; rows)), as a function of the coordinates that it really depends on."""

    def __init__(self, model: Model, entries: Entries, gauge: Gauge) -> None:
        self.model, self.entries, self.gauge = model, entries, gauge
        self.variables, symbols, self.has_jumps = _structure(entries)
        self.sides = len(entries.parameters)
        self.program = program(entries.expressions, symbols, len(self.variables) if len(self.variables) <= 3 else 0)
        columns = [_merge_round_off(column) for column in model.evaluate(entries.definitions).T]
        self.tree = RowTree(np.reshape(columns, (len(columns), len(model.rows))).T)

    def embed(self, point: Array) -> tuple[float, ...]:
        """The point in all the coordinates of the model."""
        known = dict(zip(self.variables, point.tolist(), strict=True))
        return tuple(known.get(variable, 0.0) for variable in self.entries.variables)

    def inputs(self, boxes: Array, nodes: Indices) -> list[Array]:
        parameters = (ranges for side in nodes for ranges in self.tree.ranges[..., side])
        return [*boxes, *parameters]

    def enclose(self, boxes: Array, nodes: Indices) -> Array:
        """The entries on each box, as [entry, 2, box]."""
        ends = self.program(self.inputs(boxes, nodes))
        return np.broadcast_to(ends, (len(ends), 2, nodes.shape[1]))

    def attained(self, points: Array, nodes: Indices) -> Array:
        """A value that is surely reached at each point: round-off is taken away from it."""
        return self.gauge(self.enclose(_boxes.around(points), self._first_leaves(nodes)))[0]

    def first_look(self, boxes: Array, points: Array, nodes: Indices) -> tuple[Array, float]:
        """[attained at the point, upper bound on the box], and the typical size of the entries."""
        count = nodes.shape[1]
        both = np.concatenate([_boxes.around(points), boxes], axis=2)
        entries = self.enclose(both, np.concatenate([self._first_leaves(nodes), nodes], axis=1))
        ends = self.gauge(entries)
        sizes = np.abs(entries[..., :count]).min(axis=1).max(axis=0)[(np.abs(points) < 2).all(axis=0)]
        return np.array([ends[0, :count], ends[1, count:]]), float(np.median(sizes)) if sizes.size else 0.0

    def second_look(self, boxes: Array, nodes: Indices) -> Array:
        """An upper bound by the mean value theorem, whose excess shrinks as the square of the width.

        Unbounded axes stay intervals. The gauge is convex, so the linearised entries are worst at a corner.
        """
        dimension, _, count = boxes.shape
        bounded = np.isfinite(boxes[:, 1] - boxes[:, 0])
        middles = _boxes.centres(boxes)
        at_middle = self.enclose(np.where(bounded[:, None], middles[:, None], boxes), nodes)
        outputs = np.broadcast_to(
            ends := _slope_program(self.entries)(self.inputs(boxes, nodes)), (len(ends), 2, count)
        )
        size = len(at_middle) * dimension
        slopes, jumps = outputs[:size].reshape(-1, dimension, 2, count), outputs[size:]
        reach = np.maximum(boxes[:, 1] - middles, middles - boxes[:, 0])
        rises = np.where(bounded[:, None], slopes * reach[:, None], 0.0).swapaxes(0, 1)
        corners = [sum(choice, at_middle) for choice in product(*((rise, -rise[:, ::-1]) for rise in rises))]
        upper = self.gauge(np.concatenate(corners, axis=2))[1].reshape(-1, count).max(axis=0)
        return np.where((jumps[:, 1] > jumps[:, 0]).any(axis=0), np.inf, upper)

    def _first_leaves(self, nodes: Indices) -> Indices:
        return self.tree.leaves[self.tree.row(nodes)]
