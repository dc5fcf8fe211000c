"""Rows of numbers (data and constants) that a formula's parameters are read from, and random choices among them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from .._evaluation import evaluator
from .._formula import parameter
from .._terms import parameter_indices
from ._machine import WIDTH, Op, Operand, Tape, Value


class Projection(NamedTuple):
    """The sum of factor * coordinate[first + offset] * parameter[column], over its (offset, column, factor)."""

    first: int
    entries: tuple[tuple[int, int, float], ...]


class Table:
    """values[row, parameter]. Only what a program reads is stored with it."""

    def __init__(self, tape: Tape, values: NDArray[np.float64]) -> None:
        self.tape, self.size, self.columns = tape, len(values), list(values.T)
        self._stored: dict[int, int] = {}
        self._matrices: dict[tuple[tuple[int, int, float], ...], dict[str, Any]] = {}

    def derived(self, expression: sp.Expr) -> int:
        """The index of a new column that holds an expression in the parameters, such as the norm of the features."""
        indices = parameter_indices(expression)
        with np.errstate(all="ignore"):
            values = evaluator(expression, tuple(map(parameter, indices)))([self.columns[i] for i in indices])
        self.columns.append(np.broadcast_to(values, self.size))
        return len(self.columns) - 1

    def varies(self, index: int) -> bool:
        return bool((self.columns[index] != self.columns[index][0]).any())

    def column(self, index: int) -> int:
        if index not in self._stored:
            self._stored[index] = self.tape.store(self.columns[index])
        return self._stored[index]

    def matrix(self, projection: Projection) -> dict[str, Any]:
        """The fields of a DOT or ADD_ROW instruction. Hidden units that read the same features share a matrix."""
        if (entries := projection.entries) not in self._matrices:
            vectors = entries[-1][0] // WIDTH + 1
            matrix = np.zeros((self.size, vectors * WIDTH))
            for offset, column, factor in entries:
                matrix[:, offset] += factor * self.columns[column]
            self._matrices[entries] = {"i": self.tape.store(matrix), "j": vectors}
        return {**self._matrices[entries], "k": projection.first}


@dataclass(frozen=True)
class Row:
    """A row of a table: the same for all paths, one a path, or (if `index` is None) the one that a loop has reached."""

    table: Table
    index: Operand | None = None

    def __getitem__(self, column: int) -> Operand:
        table = self.table
        if not table.varies(column):
            return float(table.columns[column][0])
        if self.index is None:
            return table.tape.emit(Op.ROW, i=table.column(column), j=1)
        if isinstance(self.index, Value):
            return table.tape.emit(Op.GATHER, self.index, i=table.column(column), j=1)
        return float(table.columns[column][int(self.index)])

    def number(self) -> Operand:
        return self.table.tape.emit(Op.COUNT) if self.index is None else self.index


class Choice:
    """Picks an index in proportion to `counts`."""

    def __init__(self, tape: Tape, counts: NDArray[np.float64]) -> None:
        self._tape, self._counts = tape, counts
        self.total = float(np.cumsum(counts)[-1])
        self._even = bool((counts == counts[0]).all())
        self._only = np.flatnonzero(counts)
        self._edges = 0 if self._even else tape.store(np.cumsum(counts))

    def draw(self) -> Operand:
        if len(self._only) == 1:
            return float(self._only[0])
        uniform = self._tape.emit(Op.UNIFORM)
        return self._tape.emit(Op.FLOOR, uniform * len(self._counts)) if self._even else self.at(uniform * self.total)

    def at(self, position: Value) -> Operand:
        """The index whose share of [0, total) holds `position`."""
        if self._even:
            return position if self._counts[0] == 1 else self._tape.emit(Op.FLOOR, position / float(self._counts[0]))
        return self._tape.emit(Op.SEARCH, position, i=self._edges, j=max(int(self._only[-1]), 1))
