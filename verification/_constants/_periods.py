"""Sines and cosines on a tail. Intervals give each its own [-1, 1] there, which forgets that they share a phase."""

from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from math import lcm

import numpy as np
import sympy

from verification._constants._affine import Symbols, slopes
from verification._constants._model import Entries, Expressions, program
from verification._constants._problem import Problem

_MOST_TURNS = 5000  # of the fastest wave, in one common period


@lru_cache(maxsize=256)
def _waves(entries: Entries) -> dict[sympy.Expr, dict[sympy.Symbol, sympy.Expr]]:
    """Each sine or cosine of an affine function, with its frequency along each axis."""
    calls = {call for expression in entries.expressions for call in expression.atoms(sympy.sin, sympy.cos)}
    found = {call: slopes(call.args[0], frozenset(entries.variables)) for call in sympy.ordered(calls)}
    return {call: frequencies for call, frequencies in found.items() if frequencies}


def _common_period(problem: Problem, frequencies: Expressions) -> float | None:
    symbols = sum(problem.entries.parameters, ())
    ranges = list(problem.tree.ranges[..., problem.tree.leaves]) * problem.sides
    values = np.unique(np.abs(program(frequencies, symbols)(ranges).mean(axis=1)))
    values = values[values > 0]
    if not values.size or not np.isfinite(values).all():
        return None
    turns = 1
    for ratio in values / values[0]:
        fraction = Fraction(ratio).limit_denominator(_MOST_TURNS)
        turns = lcm(turns, fraction.denominator)
        if abs(fraction - ratio) > 1e-13 * ratio or turns * ratio > _MOST_TURNS:
            return None
    return float(2 * np.pi * turns / values[0])


def periods(problem: Problem) -> dict[sympy.Symbol, float]:
    """For each coordinate whose waves have a common period on all rows, that period."""
    waves = _waves(problem.entries).values()
    along = {variable: tuple(wave[variable] for wave in waves if variable in wave) for variable in problem.variables}
    found = {variable: _common_period(problem, frequencies) for variable, frequencies in along.items() if frequencies}
    return {variable: period for variable, period in found.items() if period}


@lru_cache(maxsize=256)
def with_free_phases(entries: Entries, periodic: Symbols) -> tuple[Entries, dict[sympy.Symbol, sympy.Symbol]]:
    """Give the waves coordinates of their own, which can only raise the supremum. Also maps each to its phase."""
    phases = {variable: sympy.Dummy(real=True) for variable in periodic}
    freed = {call: call.xreplace(phases) for call in _waves(entries)}
    expressions = tuple(expression.xreplace(freed) for expression in entries.expressions)
    return replace(entries, expressions=expressions, variables=entries.variables + tuple(phases.values())), phases
