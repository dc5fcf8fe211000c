"""Rows of numbers (data and constants) that a formula's parameters are read from, and random choices among them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._machine import WIDTH, Op, Operand, Tape, Value


class Projection(NamedTuple):
    """The sum of factor * coordinate[first + offset] * parameter[column], over its (offset, column, factor)."""

    first: int
    entries: tuple[tuple[int, int, float], ...]


class Table:
    """values[row, parameter]. Only what a program reads is stored with it."""

    def __init__(self, tape: Tape, values: NDArray[np.float64]) -> None:
        self.tape, self.values = tape, values
        self.varies = (values != values[0]).any(axis=0)
        self._columns: dict[int, int] = {}
        self._matrices: dict[tuple[tuple[int, int, float], ...], dict[str, int]] = {}

    def column(self, index: int) -> int:
        if index not in self._columns:
            self._columns[index] = self.tape.store(self.values[:, index])
        return self._columns[index]

    def matrix(self, projection: Projection) -> dict[str, int]:
        """The fields of a DOT or ADD_ROW instruction. Hidden units that read the same features share a matrix."""
        if (entries := projection.entries) not in self._matrices:
            vectors = entries[-1][0] // WIDTH + 1
            matrix = np.zeros((len(self.values), vectors * WIDTH))
            for offset, column, factor in entries:
                matrix[:, offset] += factor * self.values[:, column]
            self._matrices[entries] = {"i": self.tape.store(matrix), "j": vectors}
        return {**self._matrices[entries], "k": projection.first}


@dataclass(frozen=True)
class Row:
    """A row of a table: the same for all paths, one a path, or (if `index` is None) the one that a loop has reached."""

    table: Table
    index: "Operand | None" = None

    def __getitem__(self, column: int) -> Operand:
        table = self.table
        if not table.varies[column]:
            return float(table.values[0, column])
        if self.index is None:
            return table.tape.emit(Op.ROW, i=table.column(column), j=1)
        if isinstance(self.index, Value):
            return table.tape.emit(Op.GATHER, self.index, i=table.column(column), j=1)
        return float(table.values[int(self.index), column])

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
