"""Interval arithmetic on arrays of shape [2, box]: row 0 holds the lower ends and row 1 the upper.

Results are rounded outwards. Ends may be infinite, and an operation that is undefined on the whole of an interval
gives the whole line, so no NaN comes out. Magnitudes below 1e-300 may count as zero. Callers silence NumPy's warnings.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import erf

Interval = NDArray[np.float64]

TINY = 1e-300
WHOLE_LINE = np.array([[-np.inf], [np.inf]])
_OUTWARDS = np.array([[-1.0], [1.0]]) * 2.0**-50  # four ulp, which covers NumPy's elementary functions
_CEILING = np.array([[1e300], [np.inf]])
_FLOOR = np.array([[-np.inf], [-1e300]])
_NO_UNDERFLOW = np.array([[0.0], [TINY]])


def widen(x: Interval) -> Interval:
    """Round outwards. An inner end that overflowed becomes merely large, so that inf - inf cannot arise."""
    x = np.maximum(np.minimum(x, _CEILING), _FLOOR)
    return x + np.abs(x) * _OUTWARDS


def add(a: Interval, b: Interval) -> Interval:
    return widen(a + b)


def negate(x: Interval) -> Interval:
    return -x[::-1]


def multiply(a: Interval, b: Interval) -> Interval:
    corners = (a[:, None] * b).reshape(4, -1)
    corners[np.isnan(corners)] = 0.0  # an infinite end is never attained, so zero times it is zero
    return widen(np.array([np.minimum.reduce(corners), np.maximum.reduce(corners)]))


def absolute(x: Interval) -> Interval:
    return np.array([np.maximum(np.maximum(x[0], -x[1]), 0.0), np.maximum(-x[0], x[1])])


def intersect(a: Interval, b: Interval) -> Interval:
    return np.array([np.maximum(a[0], b[0]), np.minimum(a[1], b[1])])


def _reciprocal(x: Interval) -> Interval:
    ends = np.array([np.where(x[1] == 0, -np.inf, 1 / x[1]), np.where(x[0] == 0, np.inf, 1 / x[0])])
    return widen(np.where((x[0] < 0) & (x[1] > 0), WHOLE_LINE, ends))


def _from(start: float, function: Callable[[Interval], Interval], x: Interval) -> Interval:
    """An increasing function that is defined from `start` on."""
    return widen(np.where(x[1] < start, WHOLE_LINE, function(np.maximum(x, start))))


def power(x: Interval, exponent: float) -> Interval:
    if exponent < 0:
        return _reciprocal(power(x, -exponent))
    if exponent == 1:
        return x
    if exponent % 1:
        return _from(0.0, lambda ends: ends**exponent, x)
    if exponent % 2:
        return widen(np.copysign(np.abs(x) ** exponent, x))
    return widen(absolute(x) ** exponent)


def variable_power(x: Interval, exponent: Interval) -> Interval:
    """x^y for an exponent that is not a plain number: a parameter, or a function of the coordinates."""
    first = exponent.flat[0] if exponent.size else 1.0
    if (exponent == first).all():
        return power(x, float(first))
    general = _exp(multiply(exponent, _from(0.0, np.log, x)))
    return np.where(x[0] < 0, WHOLE_LINE, general)  # a negative base is defined at whole exponents


def _exp(x: Interval) -> Interval:
    return np.maximum(widen(np.exp(x)), _NO_UNDERFLOW)


def _passes(x: Interval, phase: float, period: float) -> NDArray[np.bool_]:
    """Whether the interval may hold a point phase + k * period."""
    turns = widen((x - phase) / period)
    return np.floor(turns[1]) >= turns[0]


def _wave(function: np.ufunc, crest: float, x: Interval) -> Interval:
    ends = function(x)
    low = np.where(_passes(x, crest + np.pi, 2 * np.pi), -1.0, np.minimum(ends[0], ends[1]))
    high = np.where(_passes(x, crest, 2 * np.pi), 1.0, np.maximum(ends[0], ends[1]))
    return np.minimum(np.maximum(widen(np.array([low, high])), -1.0), 1.0)


def _tanh(x: Interval) -> Interval:
    return np.minimum(np.maximum(widen(np.tanh(x)), -1.0), 1.0)


def _erf(x: Interval) -> Interval:
    return widen(erf(x))


def _log_cosh(x: Interval) -> Interval:
    size = absolute(x)
    return widen(np.where(size < 20, np.log1p(2 * np.sinh(size / 2) ** 2), size - np.log(2)))


def _extreme(choose: np.ufunc) -> Callable[..., Interval]:
    return lambda *arguments: choose.reduce(np.broadcast_arrays(*arguments))


# Keyed by the name of the SymPy class.
FUNCTIONS: dict[str, Callable[..., Interval]] = {
    "sin": lambda x: _wave(np.sin, np.pi / 2, x),
    "cos": lambda x: _wave(np.cos, 0.0, x),
    "tan": lambda x: np.where(_passes(x, np.pi / 2, np.pi), WHOLE_LINE, widen(np.tan(x))),
    "cot": lambda x: np.where(_passes(x, 0.0, np.pi), WHOLE_LINE, widen(1 / np.tan(x[::-1]))),
    "atan": lambda x: widen(np.arctan(x)),
    "exp": _exp,
    "log": lambda x: _from(0.0, np.log, x),
    "sinh": lambda x: widen(np.sinh(x)),
    "cosh": lambda x: widen(np.cosh(absolute(x))),
    "tanh": _tanh,
    "Tanh": _tanh,
    "SechSquared": lambda x: np.maximum(widen(np.cosh(absolute(x)[::-1]) ** -2.0), _NO_UNDERFLOW),
    "Hyperbola": lambda x: widen(np.hypot(1.0, absolute(x))),
    "HyperbolaSlope": lambda x: widen(np.sin(np.arctan(x))),
    "erf": _erf,
    "Expm1": lambda x: widen(np.expm1(x)),
    "Log1p": lambda x: _from(-1.0, np.log1p, x),
    "Sigmoid": lambda x: np.minimum(np.maximum(widen(1 / (1 + np.exp(-x))), _NO_UNDERFLOW), 1.0),
    "Softplus": lambda x: np.maximum(widen(np.logaddexp(0.0, x)), _NO_UNDERFLOW),
    "LogCosh": _log_cosh,
    "Step": lambda x: (np.sign(x) + 1) / 2,
    "Sign": np.sign,
    "Abs": absolute,
    "Max": _extreme(np.maximum),
    "Min": _extreme(np.minimum),
}
