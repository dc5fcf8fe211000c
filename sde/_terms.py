"""Symbolic work on the bases of a Field. It depends on no constant or data row, so all of it is cached."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from ._formula import TIME, coordinate, parameter

MAX_MONOMIALS = 3000


class Piece(NamedTuple):
    """scale * coefficient(parameters) * basis(coordinates, t, the parameters at `columns`, renumbered from 0)."""

    scale: Fraction
    coefficient: sp.Expr
    basis: sp.Expr
    columns: tuple[int, ...]


@lru_cache(maxsize=4096)
def parameter_indices(expression: sp.Expr) -> tuple[int, ...]:
    return tuple(sorted(int(symbol.name[1:]) for symbol in expression.free_symbols if symbol.name[0] == "p"))


@lru_cache(maxsize=4096)
def pieces(expression: sp.Expr) -> tuple[Piece, ...]:
    """The expression as a sum of pieces. Products and powers of sums stay whole, because expanding loses digits."""
    moving = [symbol for symbol in expression.free_symbols if symbol.name[0] != "p"]
    found = []

    def split(part: sp.Expr, factor: sp.Expr) -> None:
        for term in sp.Add.make_args(part):
            fixed, basis = term.as_independent(*moving, as_Add=False) if moving else (term, sp.S.One)
            if basis.is_Add:
                split(basis, factor * fixed)
                continue
            columns = parameter_indices(basis)
            renumbered = basis.xreplace({parameter(old): parameter(new) for new, old in enumerate(columns)})
            outer, inner = (factor * fixed).as_coeff_Mul()
            for summand in sp.Add.make_args(inner):
                scale, coefficient = (outer * summand).as_coeff_Mul()
                found.append(Piece(Fraction(scale.p, scale.q), coefficient, renumbered, columns))

    if expression != 0:
        split(expression, sp.S.One)
    return tuple(found)


@lru_cache(maxsize=4096)
def derivative(basis: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """By the chain rule. SymPy's own is slower, and writes the derivative of x^a as a x^a / x, which is 0/0 at 0."""
    if symbol not in basis.free_symbols:
        return sp.S.Zero
    if basis == symbol:
        return sp.S.One
    parts = basis.args

    def outer(index: int) -> sp.Expr:
        if basis.is_Add:
            return sp.S.One
        if basis.is_Mul:
            return sp.Mul(*parts[:index], *parts[index + 1 :])
        if basis.is_Pow:
            return basis * sp.log(basis.base) if index else basis.exp * basis.base ** (basis.exp - 1)
        return basis.fdiff(index + 1)

    inner = [derivative(part, symbol) for part in parts]
    return sp.Add(*[outer(index) * slope for index, slope in enumerate(inner) if slope != 0])


def _size(expression: sp.Expr) -> float:
    """An upper bound on the number of monomials; inf unless it is a polynomial in all its symbols."""
    if expression.is_Symbol or expression.is_Rational:
        return math.inf if expression == TIME else 1
    if expression.is_Add or expression.is_Mul:
        sizes = [float(_size(argument)) for argument in expression.args]
        return sum(sizes) if expression.is_Add else math.prod(sizes)
    if expression.is_Pow and expression.exp.is_Integer and 0 < expression.exp <= 32:
        size, power = _size(expression.base), int(expression.exp)
        return math.comb(int(size) + power - 1, power) if size <= MAX_MONOMIALS else math.inf
    return math.inf


Monomial = tuple[tuple[int, ...], tuple[int, ...], Fraction]


@lru_cache(maxsize=1024)
def monomials(basis: sp.Expr, dimension: int, shifted: bool) -> tuple[Monomial, ...] | None:
    """(powers of the coordinates, powers of the parameters, coefficient), or None if it is no small polynomial.

    If `shifted`, the powers are those of x - c, and the centre c follows the parameters.
    """
    count = len(parameter_indices(basis))
    axes = [coordinate(axis) for axis in range(dimension)]
    basis = basis.xreplace({sp.pi: sp.Rational(math.pi)})
    if shifted:
        basis = basis.xreplace({x: x + parameter(count + axis) for axis, x in enumerate(axes)})
    if not axes or _size(basis) > MAX_MONOMIALS:
        return None
    ring, *_ = sp.ring([*axes, *map(parameter, range(count + shifted * dimension))], sp.QQ)
    return tuple(
        (powers[:dimension], powers[dimension:], Fraction(int(scale.numerator), int(scale.denominator)))
        for powers, scale in ring(basis).terms()
    )


@lru_cache(maxsize=4096)
def monomial_basis(powers: tuple[int, ...], shifted: bool) -> sp.Expr:
    """The product of (x_i - p_j)^k over the axes with k > 0, or of x_i^k."""
    axes = [axis for axis, power in enumerate(powers) if power]
    return sp.Mul(*[(coordinate(axis) - int(shifted) * parameter(j)) ** powers[axis] for j, axis in enumerate(axes)])
