"""Fields and objectives on a tape. A Python function cannot go there, so Python evaluates it between steps."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
from numpy.typing import NDArray

from .._dataset import Dataset
from .._errors import InputError
from .._field import Field, Term
from .._objective import Objective
from ._formulas import Evaluation, Gradient
from ._functions import inner
from ._machine import Op, Operand, Tape, Value
from ._tables import Row, Table

MAX_CALLS_A_STEP = 1000


@contextmanager
def _each_row(tape: Tape, term: Term, around: AbstractContextManager[None]) -> Iterator[tuple[Row, Operand]]:
    """The row and its weight, inside a loop if there are several."""
    table = Table(tape, np.column_stack([term.values, term.weights]))
    if len(term.weights) == 1:
        yield Row(table, 0.0), float(term.weights[0])
    else:
        with around, tape.loop(len(term.weights)):
            yield Row(table), Row(table)[-1]


def value_of(tape: Tape, field: Field) -> Operand:
    if not field.is_formula:
        return tape.called_back(lambda coordinates, time: field(*coordinates, t=time))
    if field.is_zero:
        return 0.0
    total = tape.copy(0.0)
    for term in field.terms:
        with _each_row(tape, term, nullcontext()) as (row, weight):
            tape.add(total, weight, Evaluation(tape, row)(term.basis))
    return total


def gradient_of(tape: Tape, field: Field) -> list[Operand]:
    if not field.is_formula:
        return [value_of(tape, component) for component in field.gradient()]
    gradient = Gradient(tape)
    for term in field.terms:
        with _each_row(tape, term, gradient.across_rounds()) as (row, weight):
            gradient.add(term.basis, row, weight)
    return gradient.total()


def _weight(tape: Tape, weights: NDArray[np.float64]) -> Operand:
    return Row(Table(tape, weights[:, None]))[0]


class Examples:
    """An objective and its gradients at rows of a data set, which may differ from path to path."""

    def __init__(self, tape: Tape, objective: Objective, points: NDArray[np.float64]) -> None:
        if points.ndim != 2 or points.shape[1] != len(objective.features):
            raise InputError(f"the data have shape {points.shape}, but each row needs {len(objective.features)} values")
        self._tape, self._expression = tape, objective.expression
        constants = np.tile(objective.space.constant_values, (len(points), 1))
        self._table = Table(tape, np.column_stack([points, constants]))
        if self._expression is None:
            if len(points) * objective.dimension > MAX_CALLS_A_STEP:
                raise InputError(
                    f"a Python objective is differenced at every distinct row in every step, and rows times variables"
                    f" is limited to {MAX_CALLS_A_STEP}: write it as a formula"
                )
            self._called = [gradient_of(tape, objective.at(point)) for point in points]

    def add_to(self, gradient: Gradient, index: Operand | None, weight: Operand) -> None:
        """`index` None is the row that a loop has reached."""
        row = Row(self._table, index)
        if self._expression is not None:
            gradient.add(self._expression, row, weight)
            return
        for number, components in enumerate(self._called):
            differs = self._tape.emit(Op.ABS, row.number() - number)
            for axis, component in enumerate(components):
                gradient.add_component(axis, weight * self._tape.select(differs, 0.0, component))

    def value(self) -> Operand:
        """Of a formula, at the row that a loop has reached."""
        return Evaluation(self._tape, Row(self._table))(self._expression)

    def weighted_sum(self, weights: NDArray[np.float64]) -> Value:
        total = self._tape.copy(0.0)
        with self._tape.loop(len(weights)):
            self._tape.add(total, _weight(self._tape, weights), self.value())
        return total

    def mean_squared_gradient(self, weights: NDArray[np.float64]) -> Value:
        total = self._tape.copy(0.0)
        with self._tape.loop(len(weights)):
            gradient = self.gradient(None)
            self._tape.add(total, _weight(self._tape, weights), inner(self._tape, gradient, gradient))
        return total

    def gradient(self, index: Operand | None) -> list[Operand]:
        gradient = Gradient(self._tape)
        self.add_to(gradient, index, 1.0)
        return gradient.total()

    def average(self, weights: NDArray[np.float64]) -> list[Operand]:
        gradient = Gradient(self._tape)
        with gradient.across_rounds(), self._tape.loop(len(weights)):
            self.add_to(gradient, None, _weight(self._tape, weights))
        return gradient.total()


def examples_in(tape: Tape, objective: Objective, data: Dataset) -> tuple[Examples, NDArray[np.float64]]:
    """The rows that are present, and their counts."""
    present = data.counts > 0
    return Examples(tape, objective, data.points[present]), data.counts[present] * 1.0
