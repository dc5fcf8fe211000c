"""A formula on its data rows, and the symbolic work that is done once for each formula."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import product
from math import prod
from typing import Any

import numpy as np
import sympy

import sde
from verification._constants._affine import Symbols, gradient, symbols_in
from verification._constants._supremum import Array

Expressions = tuple[sympy.Expr, ...]

program = lru_cache(maxsize=1024)(sde.IntervalProgram)

_MOST_TERMS = 300


@dataclass(frozen=True)
class Formula:
    expression: sympy.Expr
    variables: Symbols
    features: Symbols  # these differ from row to row
    constants: Symbols

    @property
    def parameters(self) -> Symbols:
        return self.features + self.constants


@dataclass(frozen=True)
class Model:
    formula: Formula
    rows: Array  # [row, feature or constant]

    def __hash__(self) -> int:
        return hash((self.formula, self.rows.tobytes()))

    def __eq__(self, other: Any) -> bool:
        return self.formula == other.formula and np.array_equal(self.rows, other.rows)

    def with_expression(self, expression: sympy.Expr) -> Model:
        return Model(replace(self.formula, expression=expression), self.rows)

    def evaluate(self, expressions: Sequence[sympy.Expr]) -> Array:
        """Expressions free of the coordinates, as [row, expression]."""
        ends = program(tuple(expressions), self.formula.parameters)(
            [np.array([column, column]) for column in self.rows.T]
        )
        return np.broadcast_to(ends.mean(axis=1).T, (len(self.rows), len(expressions)))


def model_of(objective: sde.Objective, points: Array) -> Model:
    """The objective on the given rows."""
    if objective.expression is None:
        raise sde.InputError("constants can be found only for a formula, not for a Python function")
    constants = objective.space.constant_values
    rows = np.hstack([points, np.tile(constants, (len(points), 1))])
    return Model(_formula(objective.expression, objective.dimension, points.shape[1], len(constants)), rows)


@lru_cache(maxsize=256)
def _formula(expression: sympy.Expr, dimension: int, features: int, constants: int) -> Formula:
    parameters = tuple(map(sde.parameter, range(features + constants)))
    variables = tuple(map(sde.coordinate, range(dimension)))
    return Formula(sde.bounded_form(expression), variables, parameters[:features], parameters[features:])


@dataclass(frozen=True)
class Entries:
    """Expressions in the coordinates and in parameters, each of which stands for a function of the row alone."""

    expressions: Expressions
    variables: Symbols
    parameters: tuple[Symbols, ...]  # one tuple for each row involved
    definitions: Expressions


@lru_cache(maxsize=256)
def derivatives(formula: Formula, order: int) -> Expressions:
    """The value, the gradient, or the upper triangle of the Hessian."""
    if order == 0:
        return (formula.expression,)
    rows = [gradient(entry, formula.variables) for entry in derivatives(formula, order - 1)]
    return tuple(entry for index, row in enumerate(rows) for entry in row[index:])


def separate(node: Any, formula: Formula) -> dict[sympy.Expr, sympy.Expr]:
    """`node` as a sum of coefficients times shapes, as {shape: coefficient}; only the shapes hold the coordinates.

    Products are multiplied out where that frees the shapes of the features, since those then cancel between two rows.
    """
    if not node.has(*formula.variables):
        return {sympy.S.One: node}
    if node.is_Add:
        terms = [term for argument in node.args for term in separate(argument, formula).items()]
    elif node.is_Mul or (node.is_Pow and node.exp.is_Integer and 1 < node.exp <= 8):
        factors = node.args if node.is_Mul else [node.base] * int(node.exp)
        moving = [factor for factor in factors if factor.has(*formula.variables)]
        shared = sympy.Mul(*(factor for factor in moving if not factor.has(*formula.features)))
        if shared.atoms(sympy.Function):  # to spread (w - 1e8) over exp(-(w - 1e8)^2) frees nothing, and loses digits
            parts = [{shared: sympy.S.One}]
            parts += [separate(f, formula) for f in factors if f not in moving or f.has(*formula.features)]
        else:
            parts = [separate(factor, formula) for factor in factors]
        frees = node.has(*formula.features) and not any(s.has(*formula.features) for part in parts for s in part)
        if len(moving) > 1 and not (frees and prod(map(len, parts)) <= _MOST_TERMS):
            return {sympy.Mul(*moving): sympy.Mul(*(factor for factor in factors if factor not in moving))}
        choices = product(*(part.items() for part in parts))
        terms = [tuple(sympy.Mul(*column) for column in zip(*choice, strict=True)) for choice in choices]
    else:
        return {node: sympy.S.One}
    total: dict[sympy.Expr, sympy.Expr] = {}
    for shape, coefficient in terms:
        total[shape] = total.get(shape, 0) + coefficient
    return total


@lru_cache(maxsize=256)
def entries(formula: Formula, order: int, paired: bool) -> Entries:
    """The derivatives of the given order; if paired, their difference between two rows, with shared terms cancelled."""
    moving = frozenset(formula.variables)
    names: dict[sympy.Expr, sympy.Symbol] = {}

    @cache
    def hoist(node: Any) -> Any:
        if node.is_Number or node in moving:
            return node
        if not symbols_in(node) & moving:
            return names.setdefault(node, sympy.Dummy(real=True))
        if not (node.is_Add or node.is_Mul):
            return node.func(*map(hoist, node.args))
        inside, outside = sympy.sift(node.args, lambda argument: bool(symbols_in(argument) & moving), binary=True)
        return node.func(hoist(node.func(*outside)), *map(hoist, inside))

    expressions = derivatives(formula, order)
    if not paired:
        return Entries(tuple(map(hoist, expressions)), formula.variables, (tuple(names.values()),), tuple(names))
    sums = [[(hoist(shape), hoist(c)) for shape, c in separate(entry, formula).items()] for entry in expressions]
    twins = {name: sympy.Dummy(real=True) for name in names.values()}
    other = {name: twins[name] for definition, name in names.items() if definition.has(*formula.features)}

    def difference(shape: Any, coefficient: Any) -> Any:
        if shape.xreplace(other) == shape:
            return (coefficient - coefficient.xreplace(other)) * shape
        return coefficient * shape - (coefficient * shape).xreplace(other)

    differences = tuple(sympy.Add(*(difference(*term) for term in terms)) for terms in sums)
    return Entries(differences, formula.variables, (tuple(twins), tuple(twins.values())), tuple(names))
