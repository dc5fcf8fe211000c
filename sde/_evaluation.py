"""SymPy expressions evaluated with NumPy, by walking a flat tape: no source is generated or run."""

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np
import sympy as sp
lazy from scipy.special import erf

from . import _functions as real


def _erf(x: Any) -> Any:
    return erf(x)


def _sigmoid(x: Any) -> Any:
    small = np.exp(-np.abs(x))
    return np.where(x >= 0, 1.0, small) / (1 + small)


def _softplus(x: Any) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def _log_cosh(x: Any) -> Any:
    size = np.abs(x)
    near = np.minimum(size, 20.0)
    return np.log1p(2 * np.sinh(near / 2) ** 2) + (size - near)


def _whole_power(exponent: int, base: Any) -> Any:
    """By squaring: several times faster than np.power."""
    if exponent < 0:
        return 1 / _whole_power(-exponent, base)
    if exponent == 1:
        return base
    half = _whole_power(exponent // 2, base)
    return half * half * base if exponent % 2 else half * half


NUMPY_FUNCTIONS: dict[type, Callable[..., Any]] = {
    sp.Add: lambda *terms: reduce(operator.add, terms),
    sp.Mul: lambda *factors: reduce(operator.mul, factors),
    sp.Pow: np.power,
    sp.sin: np.sin,
    sp.cos: np.cos,
    sp.tan: np.tan,
    sp.cot: lambda x: 1 / np.tan(x),
    sp.atan: np.arctan,
    sp.exp: np.exp,
    sp.log: np.log,
    real.sinh: np.sinh,
    real.cosh: np.cosh,
    real.tanh: np.tanh,
    sp.erf: _erf,
    real.Step: lambda x: np.heaviside(x, 0.5),
    real.Sign: np.sign,
    real.Abs: np.abs,
    real.Max: np.maximum,
    real.Min: np.minimum,
    real.Sigmoid: _sigmoid,
    real.Softplus: _softplus,
    real.LogCosh: _log_cosh,
    real.Log1p: np.log1p,
    real.Expm1: np.expm1,
}


@lru_cache(maxsize=4096)
def evaluator(expression: sp.Expr, symbols: tuple[sp.Symbol, ...]) -> Callable[[Sequence[Any]], Any]:
    """A function of one value a symbol, with common subexpressions computed once."""
    slots = {symbol: index for index, symbol in enumerate(symbols)}
    tape: list[tuple[Callable[..., Any], list[int]]] = []

    def record(node: sp.Expr) -> int:
        if node not in slots:
            entry: tuple[Callable[..., Any], list[int]]
            if node.is_Atom:
                entry = partial(np.float64, float(node)), []
            elif node.is_Pow and node.exp.is_Integer:
                entry = partial(_whole_power, int(node.exp)), [record(node.base)]
            else:
                entry = NUMPY_FUNCTIONS[node.func], [record(argument) for argument in node.args]
            slots[node] = len(symbols) + len(tape)
            tape.append(entry)
        return slots[node]

    result = record(expression)

    def evaluate(arguments: Sequence[Any]) -> Any:
        values = list(arguments)
        for function, inputs in tape:
            values.append(function(*[values[index] for index in inputs]))
        return values[result]

    return evaluate
