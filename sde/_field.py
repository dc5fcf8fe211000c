"""A real function of the coordinates and the time, in a form whose like terms cancel exactly."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike, NDArray

from . import _terms
from ._callables import PythonFunction
from ._errors import InputError
from ._evaluation import evaluator
from ._formula import TIME, coordinate, parameter
from ._functions import Sign, Step, kink_arguments

Row = tuple[float, ...]
Rows = dict[Row, Fraction]
_CHUNK = 1 << 16  # entries evaluated at once when a term has many rows


class Term(NamedTuple):
    """The sum over rows of weights[row] * basis(coordinates, t, parameters = values[row])."""

    basis: sp.Expr
    parameters: tuple[sp.Symbol, ...]
    values: NDArray[np.float64]
    weights: NDArray[np.float64]


class Field:
    """A weighted sum of SymPy bases, with constants and data rows kept apart from them as parameters.

    Symbolic work is cached by basis, so new numbers cost none. Weights are exact rationals, so the difference
    of the objectives on two neighbouring data sets is the replaced row's terms over n, however large n is.
    """

    def __init__(self, dimension: int) -> None:
        """The zero field."""
        self.dimension = dimension
        self._rows: dict[sp.Expr, Rows] = {}
        self._functions: dict[PythonFunction, Fraction] = {}
        self._derivatives: dict[int, Field] = {}

    @classmethod
    def from_expression(cls, expression: sp.Expr, dimension: int, rows: Rows | None = None) -> Field:
        """The weighted sum of `expression` over rows of values of its parameters."""
        field = cls(dimension)
        field._add_expression(expression, {(): Fraction(1)} if rows is None else rows)
        return field

    @classmethod
    def from_function(cls, function: PythonFunction, dimension: int) -> Field:
        field = cls(dimension)
        field._functions[function] = Fraction(1)
        return field

    def _add_expression(self, expression: sp.Expr, rows: Rows) -> None:
        for scale, coefficient, basis, columns in _terms.pieces(expression):
            factors = _coefficients(coefficient, list(rows))
            for (row, weight), factor in zip(rows.items(), factors, strict=True):
                self._add(basis, tuple([row[column] for column in columns]), scale * weight * factor)

    def _add(self, basis: sp.Expr, row: Row, weight: Fraction) -> None:
        rows = self._rows.setdefault(basis, {})
        _accumulate(rows, row, weight)
        if not rows:
            del self._rows[basis]

    @classmethod
    def combination(cls, dimension: int, parts: Sequence[tuple[float | Fraction, Field]]) -> Field:
        """The sum of factor * field over the parts."""
        total = cls(dimension)
        for factor, field in parts:
            if field.dimension != dimension:
                raise InputError(f"cannot combine functions of {dimension} and {field.dimension} variables")
            exact = Fraction(factor)
            for basis, rows in field._rows.items():
                for row, weight in rows.items():
                    total._add(basis, row, exact * weight)
            for function, weight in field._functions.items():
                _accumulate(total._functions, function, exact * weight)
        return total

    def __add__(self, other: Field) -> Field:
        return self.combination(self.dimension, [(1, self), (1, other)])

    def __sub__(self, other: Field) -> Field:
        return self.combination(self.dimension, [(1, self), (-1, other)])

    def __mul__(self, factor: float | Fraction) -> Field:
        return self.combination(self.dimension, [(factor, self)])

    __rmul__ = __mul__

    def __neg__(self) -> Field:
        return self * -1

    def __repr__(self) -> str:
        return f"Field({self.symbolic() if self.is_formula else 'a Python function'})"

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        terms = []
        for basis, rows in self._rows.items():
            values = np.array(list(rows), dtype=float)
            symbols = tuple(parameter(index) for index in range(values.shape[1]))
            terms.append(Term(basis, symbols, values, _as_floats(rows.values())))
        return tuple(terms)

    @property
    def is_zero(self) -> bool:
        return not self._rows and not self._functions

    @property
    def is_formula(self) -> bool:
        """False if a Python function is part of it; `terms` then holds only the rest."""
        return not self._functions

    @cached_property
    def uses_time(self) -> bool:
        return any(TIME in basis.free_symbols for basis in self._rows) or any(f.uses_time for f in self._functions)

    @cached_property
    def may_jump(self) -> bool:
        """Whether step or sign occurs in it."""
        return any(basis.has(Step, Sign) for basis in self._rows)

    def __call__(self, *coordinates: ArrayLike, t: ArrayLike = 0.0) -> NDArray[np.float64]:
        """Its values, broadcast over the coordinates. Where it is undefined they are NaN, with no warning."""
        return self._total(coordinates, t, lambda values: values)

    def magnitude(self, *coordinates: ArrayLike, t: ArrayLike = 0.0) -> NDArray[np.float64]:
        """The sum of the absolute values of its terms: round-off is a few epsilon times this."""
        return self._total(coordinates, t, np.abs)

    def _total(self, coordinates: Sequence[ArrayLike], t: ArrayLike, part: Callable[[Any], Any]) -> NDArray[np.float64]:
        if len(coordinates) != self.dimension:
            raise InputError(f"expected {self.dimension} coordinates, not {len(coordinates)}")
        arguments = [np.asarray(value, dtype=float) for value in (*coordinates, t)]
        total = np.zeros(np.broadcast_shapes(*{argument.shape for argument in arguments}))
        with np.errstate(all="ignore"):
            for values in self._summands(arguments, total):
                total += part(values).sum(axis=0) if values.ndim > total.ndim else part(values)
        return total

    @cached_property
    def _evaluators(self) -> list[Callable[[Sequence[Any]], Any]]:
        moving = (*map(coordinate, range(self.dimension)), TIME)
        return [evaluator(term.basis, moving + term.parameters) for term in self.terms]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_evaluators"}

    def _summands(self, arguments: list[Any], like: NDArray[np.float64]) -> Iterator[Any]:
        chunk = _CHUNK // max(like.size, 1)
        for term, evaluate in zip(self.terms, self._evaluators, strict=True):
            if chunk < 2 or len(term.weights) == 1:
                for row, weight in zip(term.values, term.weights, strict=True):
                    yield weight * evaluate([*arguments, *row])
                continue
            shape = (-1,) + (1,) * like.ndim
            for first in range(0, len(term.weights), chunk):
                columns = [column.reshape(shape) for column in term.values[first : first + chunk].T]
                yield term.weights[first : first + chunk].reshape(shape) * evaluate([*arguments, *columns])
        for function, exact in self._functions.items():
            yield float(exact) * function(arguments[:-1], arguments[-1])

    def derivative(self, axis: int) -> Field:
        """The exact partial derivative; axis -1 is the time. A Python function is differenced numerically."""
        if axis not in self._derivatives:
            result = Field(self.dimension)
            for basis, rows in self._rows.items():
                result._add_expression(_terms.derivative(basis, TIME if axis < 0 else coordinate(axis)), rows)
            result._functions = {f.derivative(axis): weight for f, weight in self._functions.items()}
            self._derivatives[axis] = result
        return self._derivatives[axis]

    def gradient(self) -> tuple[Field, ...]:
        return tuple(self.derivative(axis) for axis in range(self.dimension))

    def symbolic(self) -> sp.Expr:
        """One SymPy expression with the numbers put in. Slow, and without any Python function's part."""
        return sp.Add(
            *[
                sp.Rational(weight) * basis.xreplace({parameter(i): sp.Rational(value) for i, value in enumerate(row)})
                for basis, rows in self._rows.items()
                for row, weight in rows.items()
            ]
        )

    def kinks(self) -> list[Field]:
        """Fields whose zeros hold every kink and jump."""
        found: dict[frozenset[Any], Field] = {}
        for basis, rows in self._rows.items():
            for argument in _kink_arguments(basis):
                for row in rows:
                    kink = Field.from_expression(argument, self.dimension, {row: Fraction(1)})
                    if set(kink._rows) - {sp.S.One}:
                        found[frozenset((b, *item) for b, r in kink._rows.items() for item in r.items())] = kink
        return list(found.values())

    def collected(self, about: Sequence[float] | NDArray[np.float64] | None = None) -> Field:
        """The same function with its polynomial terms expanded exactly about a point, so that they cancel too."""
        centre = () if about is None or not np.any(about) else tuple(float(value) for value in about)
        result = Field(self.dimension)
        result._functions = dict(self._functions)
        for basis, rows in self._rows.items():
            expansion = _terms.monomials(basis, self.dimension, bool(centre))
            for row, weight in rows.items():
                if expansion is None:
                    result._add(basis, row, weight)
                    continue
                numbers = [Fraction(value) for value in row + centre]
                for powers, exponents, scale in expansion:
                    factor = math.prod(number**e for number, e in zip(numbers, exponents, strict=True) if e)
                    shifts = tuple(shift for shift, power in zip(centre, powers, strict=False) if power)
                    result._add(_terms.monomial_basis(powers, bool(centre)), shifts, weight * scale * factor)
        return result

    def quadratic(self) -> tuple[NDArray[np.float64], NDArray[np.float64], float] | None:
        """(A, b, c) if it is x'Ax/2 + b'x + c, and otherwise None."""
        if self._functions or any(_terms.monomials(basis, self.dimension, False) is None for basis in self._rows):
            return None
        matrix, vector, constant = np.zeros((self.dimension, self.dimension)), np.zeros(self.dimension), 0.0
        for basis, rows in self.collected()._rows.items():
            ((powers, _, _),) = _terms.monomials(basis, self.dimension, False) or ()
            axes, weight = [axis for axis, power in enumerate(powers) for _ in range(power)], float(rows[()])
            if len(axes) > 2:
                return None
            if len(axes) == 2:
                matrix[axes[0], axes[1]] += weight
                matrix[axes[1], axes[0]] += weight
            elif axes:
                vector[axes[0]] = weight
            else:
                constant = weight
        return matrix, vector, constant


_kink_arguments = lru_cache(maxsize=4096)(kink_arguments)


def _as_floats(weights: Iterable[Fraction]) -> NDArray[np.float64]:
    try:
        return np.array([float(weight) for weight in weights])
    except OverflowError:
        raise InputError("a coefficient of the formula or its derivative overflows double precision") from None


def _accumulate(weights: dict[Any, Fraction], key: Any, weight: Fraction) -> None:
    total = weights[key] + weight if key in weights else weight
    if total:
        weights[key] = total
    else:
        weights.pop(key, None)


def _coefficients(coefficient: sp.Expr, rows: list[Row]) -> Sequence[Fraction | int]:
    if coefficient is sp.S.One:
        return [1] * len(rows)
    columns = _terms.parameter_indices(coefficient)
    evaluate = evaluator(coefficient, tuple(map(parameter, columns)))
    with np.errstate(all="ignore"):
        values = np.zeros(len(rows)) + evaluate([np.array([row[column] for row in rows]) for column in columns])
    if not np.isfinite(values).all():
        row = rows[int(np.argmin(np.isfinite(values)))]
        raise InputError(f"the formula is undefined where its features and constants are {list(row)}")
    return [Fraction(value) for value in values.tolist()]
