"""The range of a Field on boxes."""

from functools import lru_cache

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike, NDArray

from .._errors import InputError
from .._field import Field
from .._formula import TIME, coordinate
from ._arithmetic import WHOLE_LINE, widen
from ._program import IntervalProgram

_CHUNK = 1 << 14  # boxes times rows evaluated at once


@lru_cache(maxsize=4096)
def _program(basis: sp.Expr, dimension: int, parameters: tuple[sp.Symbol, ...]) -> IntervalProgram:
    return IntervalProgram([basis], [*map(coordinate, range(dimension)), TIME, *parameters], dimension)


def enclose(
    field: Field, lows: ArrayLike, highs: ArrayLike, t: tuple[float, float] = (0.0, 0.0)
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(low, high), between which the field stays on each box while the time stays within `t`.

    `lows` and `highs` are [box, coordinate] arrays, and may be infinite. The excess over the true range shrinks with
    the width of the box. A Python function, or a formula where it is undefined, gives (-inf, inf).
    """
    ends = np.array(np.broadcast_arrays(lows, highs), dtype=float)
    if ends.ndim != 3 or ends.shape[2] != field.dimension or not (ends[0] <= ends[1]).all():
        raise InputError(f"boxes need lows <= highs, each of shape [box, {field.dimension}]")
    boxes, count = ends.transpose(2, 0, 1), ends.shape[1]
    total = np.zeros((2, count)) + (0.0 if field.is_formula else WHOLE_LINE)
    times, chunk = np.array(t, dtype=float)[:, None], max(_CHUNK // max(count, 1), 1)
    with np.errstate(all="ignore"):
        for term in field.terms:
            program = _program(term.basis, field.dimension, term.parameters)
            for first in range(0, len(term.weights), chunk):
                values, weights = term.values[first : first + chunk].T, term.weights[first : first + chunk, None]
                columns = np.array([values, values]).swapaxes(0, 1)
                if len(weights) == 1:
                    parts = program([*boxes, times, *columns])
                else:
                    parts = program([*np.tile(boxes, len(weights)), times, *columns.repeat(count, axis=2)])
                parts = parts.reshape(2, len(weights), count)
                weighted = widen((np.where(weights > 0, parts, parts[::-1]) * weights).reshape(2, -1))
                total = widen(total + weighted.reshape(parts.shape).sum(axis=1))
    return total[0], total[1]
