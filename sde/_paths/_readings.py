"""Functions of the weights that involve a whole data set, evaluated at many states by the kernel."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from .._dataset import Dataset
from .._field import Field
from .._objective import Objective
from ._fields import Examples, examples_in, value_of
from ._functions import inner
from ._machine import Ensemble, Op, Operand, Tape, Value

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
