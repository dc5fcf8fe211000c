"""SymPy expressions as a straight-line program over intervals."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import sympy

from . import _arithmetic as plain
from . import _tails
from ._arithmetic import Interval


class _PlainArithmetic:
    add = staticmethod(plain.add)
    negate = staticmethod(plain.negate)
    multiply = staticmethod(plain.multiply)
    power = staticmethod(plain.power)
    variable_power = staticmethod(plain.variable_power)

    @staticmethod
    def apply(name: str, *arguments: Interval) -> Interval:
        return plain.FUNCTIONS[name](*arguments)


class IntervalProgram:
    """Encloses the values of `expressions` while each of `symbols` ranges over an interval.

    The first `coordinates` symbols get a sharper treatment of quotients and products on boxes where they are unbounded.
    """

    def __init__(self, expressions: Sequence[sympy.Expr], symbols: Sequence[sympy.Symbol], coordinates: int = 0):
        self._coordinates = coordinates
        self._slots: dict[sympy.Basic, int] = {symbol: slot for slot, symbol in enumerate(symbols)}
        self._steps: list[tuple[str, list[int], Any]] = []
        self._outputs = [self._slot(expression) for expression in expressions]

    def __len__(self) -> int:
        """The number of operations, a measure of the cost of one box."""
        return len(self._steps)

    def __call__(self, inputs: Sequence[Interval]) -> Interval:
        """One [2, box] or [2, 1] array of (low, high) for each symbol gives an [expression, 2, box] array."""
        result = np.empty((len(self._outputs), 2, max((x.shape[1] for x in inputs), default=1)))
        with np.errstate(all="ignore"):
            for index, value in enumerate(self._run(_PlainArithmetic, list(inputs), lambda x: x)):
                result[index] = value
            if self._coordinates and np.isinf(result).any() and any(np.isinf(x).any() for x in inputs):
                self._sharpen_tails(inputs, result)
        return result

    def _slot(self, node: sympy.Basic) -> int:
        if node not in self._slots:
            self._steps.append(self._step(node))
            self._slots[node] = len(self._slots)
        return self._slots[node]

    def _step(self, node: Any) -> tuple[str, list[int], Any]:
        if node.is_Atom:
            return "number", [], np.full((2, 1), float(node))
        if node.is_Pow and node.exp.is_Number:
            return "power", [self._slot(node.base)], float(node.exp)
        if node.is_Mul and node.args[0] == -1:
            return "negate", [self._slot(node.func(*node.args[1:], evaluate=False))], None
        return type(node).__name__, [self._slot(argument) for argument in node.args], None

    def _run(self, arithmetic: Any, values: list[Any], lift: Any) -> list[Any]:
        for name, slots, number in self._steps:
            arguments = [values[slot] for slot in slots]
            if name == "number":
                values.append(lift(number))
            elif name == "negate":
                values.append(arithmetic.negate(arguments[0]))
            elif name == "Add":
                values.append(reduce(arithmetic.add, arguments))
            elif name == "Mul":
                values.append(reduce(arithmetic.multiply, arguments))
            elif name == "power":
                values.append(arithmetic.power(arguments[0], number))
            elif name == "Pow":
                values.append(arithmetic.variable_power(*arguments))
            else:
                values.append(arithmetic.apply(name, *arguments))
        return [values[slot] for slot in self._outputs]

    def _sharpen_tails(self, inputs: Sequence[Interval], result: Interval) -> None:
        """Where a result is infinite, take each unbounded coordinate in turn as the largest and track growth."""
        inputs = [np.broadcast_to(x, result.shape[1:]) for x in inputs]
        box = np.array(inputs[: self._coordinates])
        unbounded = np.isinf(box[:, 0]) | np.isinf(box[:, 1])
        radius = np.where(unbounded, np.maximum(box[:, 0], -box[:, 1]), 0.0).max(axis=0)
        chosen = (radius > 0) & np.isinf(result).any(axis=(0, 1))
        hull = np.where(chosen, -plain.WHOLE_LINE, result)
        for leader in range(self._coordinates):
            boxes = np.flatnonzero(chosen & unbounded[leader])
            if not boxes.size:
                continue
            values = [_tails.coordinate(x[:, boxes], axis == leader) for axis, x in enumerate(box)]
            values += [_tails.without_growth(x[:, boxes]) for x in inputs[self._coordinates :]]
            outputs = self._run(_tails.TailArithmetic(radius[boxes]), values, _tails.without_growth)
            for ends, output in zip(hull, outputs, strict=True):
                ends[0, boxes] = np.minimum(ends[0, boxes], output.range[0])
                ends[1, boxes] = np.maximum(ends[1, boxes], output.range[1])
        result[...] = hull
