"""The suprema that the constants are made of, each cached by formula and rows."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import sympy

from verification._constants import _boxes, _gauges
from verification._constants._affine import gradient
from verification._constants._gauges import Gauge
from verification._constants._jumps import find_jumps
from verification._constants._maximise import maximise
from verification._constants._model import Model, derivatives, entries, program, separate
from verification._constants._problem import Problem, switches
from verification._constants._ridge import Ridge
from verification._constants._supremum import Supremum

_JUMP = "the objective jumps"


def _split(model: Model) -> tuple[Model, Model]:
    """The terms that depend on the row, and those that do not."""
    terms = sympy.Add.make_args(model.formula.expression)
    own, shared = sympy.sift(terms, lambda term: term.has(*model.formula.features), binary=True)
    return model.with_expression(sympy.Add(*own)), model.with_expression(sympy.Add(*shared))


def _zero(model: Model, sides: int) -> Supremum:
    return Supremum(0.0, 0.0, (0.0,) * len(model.formula.variables), (0,) * sides)


@lru_cache(maxsize=512)
def largest_at_a_row(model: Model, order: int, gauge: Gauge) -> Supremum:
    """Of the value (order 0) or the gradient (order 1), over w and the rows."""
    if ridge := Ridge.of(model):
        return ridge.lifted(largest_at_a_row(ridge.line, order, gauge))
    if order and (infinite := find_jumps(model, 0).blow_up(0, _JUMP)):
        return infinite
    return maximise(Problem(model, entries(model.formula, order, False), gauge))


@lru_cache(maxsize=512)
def largest_difference(model: Model, order: int) -> Supremum:
    """Of the value or the gradient between two rows at the same w."""
    own = _split(model)[0]
    if len(model.rows) < 2 or own.formula.expression == 0:
        return _zero(model, 2)
    if order and (infinite := find_jumps(own, 0).blow_up(0, _JUMP)):
        return infinite
    if ridge := Ridge.of(own):
        return ridge.largest_difference(order)
    found = maximise(Problem(own, entries(own.formula, order, True), _gauges.norm))
    if found.is_tight or found.blow_up:
        return found
    if order:
        return found.capped(2 * largest_at_a_row(own, 1, _gauges.norm).upper)
    spread = sum(largest_at_a_row(own, 0, gauge).upper for gauge in (_gauges.value, _gauges.minus_value))
    return found.capped(min(spread, _change_with_the_row(own)))


def _change_with_the_row(model: Model) -> float:
    """A bound on a difference of values by the mean value theorem in z, for unbounded ones such as |w - z|."""
    formula = model.formula
    if switches((formula.expression,)):
        return np.inf
    slopes = program(gradient(formula.expression, formula.features), formula.variables + formula.parameters)
    hull = np.array([model.rows.min(axis=0), model.rows.max(axis=0)]).T[..., None]
    steepest = np.abs(slopes([*[_boxes.WHOLE_LINE] * len(formula.variables), *hull])).max(axis=(1, 2))
    widths = np.ptp(model.rows, axis=0)[: len(steepest)]
    return float(steepest[widths > 0] @ widths[widths > 0])


def _isotropic_curvature(shared: Model) -> float | None:
    """c, if the formula is c |w|^2 / 2 plus something affine."""
    variables = shared.formula.variables
    terms = separate(shared.formula.expression, shared.formula)
    squares = {terms.pop(variable**2, sympy.S.Zero) for variable in variables}
    if len(squares) > 1 or not set(terms) <= {sympy.S.One, *variables}:
        return None
    return 2 * float(shared.evaluate(list(squares))[0, 0])


@lru_cache(maxsize=512)
def largest_curvature(model: Model, sign: int) -> Supremum:
    """The top eigenvalue of `sign` times the Hessian."""
    own, shared = _split(model)
    if (ridge := Ridge.of(own)) and (curvature := _isotropic_curvature(shared)) is not None:
        found = ridge.lifted(largest_curvature(ridge.line, sign))
        flat = replace(found, lower=max(found.lower, 0.0), upper=max(found.upper, 0.0))  # across the ridge
        return flat.shifted(sign * curvature)
    kinks = find_jumps(model, 1)
    kind = "the objective has a convex kink" if sign > 0 else "the objective has a concave kink"
    if infinite := find_jumps(model, 0).blow_up(0, _JUMP) or kinks.blow_up(sign, kind):
        return infinite
    if not any(derivatives(model.formula, 2)):
        found = _zero(model, 1)
    else:
        gauge = _gauges.top_eigenvalue if sign > 0 else _gauges.minus_bottom_eigenvalue
        found = maximise(Problem(model, entries(model.formula, 2, False), gauge))
    return found if kinks.complete else replace(found, upper=np.inf)
