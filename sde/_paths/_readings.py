"""Functions of the weights that involve a whole data set, evaluated at many states by the kernel, and their ranges."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from .._dataset import Dataset
from .._field import Field
from .._formula import coordinate, parameter
from .._objective import Objective
from ._bars import whole_line
from ._fields import Examples, examples_in, value_of
from ._functions import inner
from ._machine import Ensemble, Op, Operand, Tape, Value
lazy from .._intervals import enclose

Array = NDArray[np.float64]
Reading = Callable[[Array, float], Array]  # From states[path, coordinate] and the time, to [..., path].


def reading(dimension: int, write: Callable[[Tape], Sequence[Operand]]) -> Reading:
    """[output, path], of what `write` computes from the coordinates."""
    tape = Tape(dimension)
    return _of_tape(tape, [tape.copy(value, out=tape.kept()) for value in write(tape)])


def _of_tape(tape: Tape, outputs: Sequence[Value]) -> Reading:
    def read(points: Array, time: float) -> Array:
        ensemble = Ensemble(tape, points, None)
        ensemble.advance({"time": np.array([time])}, lambda work: None)
        return ensemble.read_all(outputs)

    return read


def field_reading(field: Field) -> Reading:
    if sum(term.values.size for term in field.terms) > 100:  # A mean over data, where NumPy is ten times slower.
        return reading(field.dimension, lambda tape: [value_of(tape, field)])
    return lambda points, time: field(*points.T, t=time)[None]


def loss_reading(loss: Objective, points: Array, weights: Array | None = None) -> Reading:
    """The loss at each row of `points`, or its weighted sum over them."""
    if loss.expression is None:
        fields = [loss.at(point) for point in points] if weights is None else [loss.average(points, weights)]
        return lambda states, time: np.array([field(*states.T) for field in fields])
    tape = Tape(loss.dimension)
    examples = Examples(tape, loss, points)
    if weights is not None:
        return _of_tape(tape, [tape.copy(examples.weighted_sum(weights), out=tape.kept())])
    outputs = [tape.kept() for _ in points]
    with tape.loop(len(points)):
        tape.emit(Op.RECORD, examples.value(), out=outputs[0])
    return _of_tape(tape, outputs)


def squared_gradient_reading(objective: Objective, data: Dataset, scatter: float, weight_decay: float) -> Reading:
    def write(tape: Tape) -> list[Operand]:
        examples, counts = examples_in(tape, objective, data)
        shares, total = counts / counts.sum(), tape.copy(0.0)
        if scatter < 1:
            mean = [
                slope + weight_decay * x for slope, x in zip(examples.average(shares), tape.coordinates, strict=True)
            ]
            tape.add(total, 1 - scatter, inner(tape, mean, mean))
        if scatter > 0:
            tape.add(total, scatter, examples.mean_squared_gradient(shares))
        return [total]

    return reading(objective.dimension, write)


def value_range(field: Field, box: Sequence[tuple[float, float]], horizon: float = 0.0) -> tuple[float, float]:
    if not field.is_formula:
        return whole_line()
    lows, highs = np.array(box).T
    low, high = enclose(field, lows[None], highs[None], t=(0.0, horizon))
    return float(low[0]), float(high[0])


def loss_range(loss: Objective, points: Array) -> tuple[float, float]:
    """Over all weights and the box around the rows, whose columns stand in as further coordinates."""
    if loss.expression is None:
        return whole_line()
    columns = [*zip(points.min(axis=0), points.max(axis=0), strict=True), *((c, c) for c in loss.space.constant_values)]
    expression = loss.expression.xreplace({parameter(i): coordinate(loss.dimension + i) for i in range(len(columns))})
    box = [whole_line()] * loss.dimension + columns
    return value_range(Field.from_expression(expression, len(box)), box)
