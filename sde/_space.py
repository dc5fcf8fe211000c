"""Named variables and constants, and the Fields that formulas or Python functions make over them."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from ._callables import PythonFunction, takes_time
from ._errors import InputError
from ._field import Field
from ._formula import Names, Scope, constant_values, coordinate, layout, scalar_names

Function = str | float | Callable[..., Any] | Field


class Space:
    def __init__(self, variables: Names, constants: Mapping[str, Any] | None = None) -> None:
        self.layout = layout(variables, "variables")
        self.variables = scalar_names(self.layout)
        self.dimension = len(self.variables)
        self.constants = dict(constants or {})
        self.constant_layout, self.constant_values = constant_values(constants)
        self.scope = Scope(self.layout, self.constant_layout, time="t")

    def field(self, function: Function) -> Field:
        if isinstance(function, Field):
            if function.dimension != self.dimension:
                raise InputError(f"a function of {function.dimension} variables where there are {self.dimension}")
            return function
        if callable(function):
            return Field.from_function(PythonFunction(function, takes_time(function, self.dimension)), self.dimension)
        text = repr(float(function)) if isinstance(function, int | float | np.number) else function
        return Field.from_expression(self.scope.expression(text), self.dimension, {self.constant_values: Fraction(1)})


@lru_cache(maxsize=64)
def half_squared_norm(dimension: int) -> Field:
    """|w|^2 / 2, the potential of unit weight decay."""
    return Field.from_expression(sp.Add(*[coordinate(axis) ** 2 / 2 for axis in range(dimension)]), dimension)
