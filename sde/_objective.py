"""A function f(w; z) of the weights and one example."""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._callables import PythonFunction
from ._checks import finite_array
from ._errors import InputError
from ._field import Field, Rows
from ._formula import Names, Scope, layout, scalar_names
from ._space import Function, Space, half_squared_norm


class Objective:
    """f(w; z), as a formula or as a Python function of the coordinates and then the features.

    `variables` and `features` are lists of names, or map the names of vectors to their lengths. `expression`
    is in the symbols x0, x1, ... for the coordinates and p0, p1, ... for the features and then the constants.
    """

    def __init__(
        self,
        formula: str | Callable[..., Any],
        variables: Names = ("w",),
        features: Names = ("z",),
        constants: Mapping[str, Any] | None = None,
    ) -> None:
        self.formula = formula
        self.space = Space(variables, constants)
        self.variables, self.dimension, self.constants = (
            self.space.variables,
            self.space.dimension,
            self.space.constants,
        )
        self.feature_layout = layout(features, "features")
        self.features = scalar_names(self.feature_layout)
        scope = Scope(self.space.layout, self.feature_layout + self.space.constant_layout)
        self.expression = None if callable(formula) else scope.expression(formula)

    def field(self, function: Function) -> Field:
        """A formula in the variables and constants, or a Python function of the coordinates."""
        return self.space.field(function)

    def at(self, example: ArrayLike) -> Field:
        return self.average(np.reshape(example, (1, -1)), [1])

    def average(self, points: ArrayLike, weights: Iterable[float | Fraction], weight_decay: float = 0.0) -> Field:
        """The sum of weight * f(w; point), plus weight_decay |w|^2 / 2. Weights may have either sign."""
        array = finite_array(points, "the data")
        if array.ndim != 2 or array.shape[1] != len(self.features):
            names = ", ".join(name for name, _ in self.feature_layout)
            raise InputError(f"the data have shape {array.shape}, but each row needs {len(self.features)} ({names})")
        rows: Rows = {}
        for point, weight in zip(map(tuple, array.tolist()), weights, strict=True):
            rows[point] = rows[point] + Fraction(weight) if point in rows else Fraction(weight)
        if callable(self.formula):
            functions = {row: PythonFunction(self.formula, extra=row) for row in rows}
            parts = [(rows[row], Field.from_function(function, self.dimension)) for row, function in functions.items()]
            total = Field.combination(self.dimension, parts)
        else:
            rows = {row + self.space.constant_values: weight for row, weight in rows.items()}
            total = Field.from_expression(self.expression, self.dimension, rows)
        return total + weight_decay * half_squared_norm(self.dimension) if weight_decay else total

    def __repr__(self) -> str:
        return f"Objective({self.formula!r})"
