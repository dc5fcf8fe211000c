"""A SymPy expression and its gradient on a tape.

The gradient is taken in reverse mode, from SymPy's derivative of each function alone. It costs a few times the
expression, however many weights there are.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from .._evaluation import NUMPY_FUNCTIONS
from .._formula import TIME
from ._functions import FUNCTIONS, power
from ._machine import WIDTH, Op, Operand, Tape, Value
from ._tables import Projection, Row

_ARGUMENTS = sp.symbols("u v", real=True)


@lru_cache(maxsize=1024)
def _split_sum(node: sp.Expr) -> tuple[Projection | None, tuple[sp.Expr, ...]]:
    """A long inner product of coordinates with parameters, if the sum holds one, and its other terms."""
    entries, rest = [], []
    for term in node.args:
        factor, symbols = term.as_coeff_mul()
        names = sorted(symbol.name for symbol in symbols if symbol.is_Symbol)
        if len(symbols) == 2 and [name[0] for name in names] == ["p", "x"]:
            entries.append((int(names[1][1:]), int(names[0][1:]), float(factor)))
        else:
            rest.append(term)
    entries.sort()
    if len(entries) < WIDTH or entries[-1][0] - entries[0][0] > 4 * len(entries):
        return None, node.args
    first = entries[0][0]
    return Projection(first, tuple((axis - first, column, factor) for axis, column, factor in entries)), tuple(rest)


@lru_cache(maxsize=4096)
def _parameters_only(node: sp.Expr) -> bool:
    return node.name[0] == "p" if node.is_Symbol else all(map(_parameters_only, node.args))


@lru_cache(maxsize=64)
def _slopes(function: Any, arity: int) -> tuple[sp.Expr, list[sp.Expr]]:
    call = function(*_ARGUMENTS[:arity])
    return call, [call.fdiff(index + 1) for index in range(arity)]


class Evaluation:
    """Values of expressions at the current state and one row, with each shared subexpression written once."""

    def __init__(self, tape: Tape, row: Row, known: dict[sp.Expr, Operand] | None = None) -> None:
        self.tape, self.row = tape, row
        self.values = known or {}
        self.moving: dict[sp.Expr, None] = {}  # The nodes that depend on the coordinates, children first.

    def parts(self, node: sp.Expr) -> tuple[Projection | None, tuple[sp.Expr, ...]]:
        return _split_sum(node) if node.is_Add else (None, node.args)

    def __call__(self, node: sp.Expr) -> Operand:
        if node not in self.values:
            self.values[node] = self._leaf(node) if node.is_Atom else self._branch(node)
        return self.values[node]

    def _leaf(self, node: sp.Expr) -> Operand:
        if not node.is_Symbol:
            return float(node)
        if node == TIME:
            return self.tape.scheduled("time")
        if node.name[0] == "p":
            return self.row[int(node.name[1:])]
        self.moving[node] = None
        return self.tape.coordinates[int(node.name[1:])]

    def _branch(self, node: sp.Expr) -> Operand:
        if _parameters_only(node):
            return self.row[self.row.table.derived(node)]
        projection, children = self.parts(node)
        arguments = [self(child) for child in children]
        if projection:
            self.tape.pack()
            arguments.append(self.tape.emit(Op.DOT, self.row.number(), **self.row.table.matrix(projection)))
        if projection or any(child in self.moving for child in children):
            self.moving[node] = None
        if any(isinstance(argument, Value) for argument in arguments):
            return FUNCTIONS[node.func](self.tape, *arguments)
        with np.errstate(all="ignore"):
            return float(NUMPY_FUNCTIONS[node.func](*np.array(arguments)))

    def slope(self, node: sp.Expr, index: int) -> Operand:
        """The derivative of a node that is not a sum in one of its arguments."""
        arguments = [self(child) for child in node.args]
        if node.is_Mul:
            return math.prod(arguments[:index] + arguments[index + 1 :])
        if node.is_Pow:
            base, exponent = arguments
            if index == 1:
                return self(node) * self.tape.emit(Op.LOG, base)
            return 0.0 if exponent == 0 else exponent * power(self.tape, base, exponent - 1)
        call, slopes = _slopes(node.func, len(arguments))
        known = {**dict(zip(_ARGUMENTS, arguments, strict=False)), call: self(node)}
        return Evaluation(self.tape, self.row, known)(slopes[index])


class Gradient:
    """A running sum of gradients. Two that are open at once need different `bank`s, 0 and 1."""

    def __init__(self, tape: Tape, bank: int = 0) -> None:
        self._tape, self._bank = tape, bank
        self._sums: list[Operand] = [0.0] * len(tape.coordinates)
        self._variables: list[Value] = []
        self._changed: set[int] = set()
        self._packed: set[int] = set()

    @contextmanager
    def across_rounds(self) -> Iterator[None]:
        """Wraps a loop of the tape, so that what is added inside it adds up over its rounds."""
        self._variables, self._changed = [self._tape.copy(total) for total in self._sums], set()
        yield
        for axis in self._changed:
            self._sums[axis] = self._variables[axis]
        self._variables = []

    def add_component(self, axis: int, value: Operand) -> None:
        if self._variables:
            self._tape.add(self._variables[axis], value)
            self._changed.add(axis)
        else:
            self._sums[axis] += value

    def add(self, expression: sp.Expr, row: Row, weight: Operand) -> None:
        evaluation = Evaluation(self._tape, row)
        evaluation(expression)
        adjoints = {expression: weight}
        for node in reversed(evaluation.moving):
            if (adjoint := adjoints.get(node, 0.0)) == 0:
                continue
            if node.is_Symbol:
                self.add_component(int(node.name[1:]), adjoint)
            projection, children = evaluation.parts(node)
            if projection:
                self._tape.do(Op.ADD_ROW, row.number(), adjoint, p=1.0, q=self._bank, **row.table.matrix(projection))
                self._packed.update(projection.first + offset for offset, _, _ in projection.entries)
            for index, child in enumerate(children):
                if child in evaluation.moving and (slope := 1.0 if node.is_Add else evaluation.slope(node, index)) != 0:
                    adjoints[child] = adjoints.get(child, 0.0) + adjoint * slope

    def total(self) -> list[Operand]:
        for axis in sorted(self._packed):
            self._sums[axis] += self._tape.emit(Op.UNPACK, k=axis, q=self._bank)
        if self._packed:
            self._tape.do(Op.CLEAR, q=self._bank)
        return self._sums
