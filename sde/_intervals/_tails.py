"""Interval arithmetic that remembers how fast a value grows, for boxes that reach infinity.

On [R, inf), plain intervals make w / (1 + w^2) into inf * 0. Here each value is also held as r^order * factor, where
r >= R is the largest unbounded coordinate and the factor is an interval, so that quotient is r^-1 * [~1, 1].
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arithmetic as plain
from ._arithmetic import Interval

_DECAY = 16.0  # exp(-r) counts as r^-16, which beats the polynomials that derivatives put in front of it
_BELOW_EXP = ("exp", "Sigmoid", "Softplus", "SechSquared")  # at most 2 exp(x), or for the last 2 exp(-|x|)


class Growth(NamedTuple):
    """A value that lies both in `range` and in r^order * factor."""

    range: Interval
    order: NDArray[np.float64]
    factor: Interval


def without_growth(x: Interval) -> Growth:
    return Growth(x, np.zeros(1), x)


class TailArithmetic:
    """The operations of a program, for r in [radius, inf)."""

    def __init__(self, radius: NDArray[np.float64]) -> None:
        self._radius = radius

    def add(self, a: Growth, b: Growth) -> Growth:
        order = np.maximum(a.order, b.order)
        factor = plain.add(self._rescaled(a, order), self._rescaled(b, order))
        return self._tightened(plain.add(a.range, b.range), order, factor)

    def negate(self, x: Growth) -> Growth:
        return Growth(plain.negate(x.range), x.order, plain.negate(x.factor))

    def multiply(self, a: Growth, b: Growth) -> Growth:
        factor = plain.multiply(a.factor, b.factor)
        order = np.where(factor.any(axis=0), a.order + b.order, 0.0)  # a term with coefficient zero does not grow
        return self._tightened(plain.multiply(a.range, b.range), order, factor)

    def power(self, x: Growth, exponent: float) -> Growth:
        return self._tightened(plain.power(x.range, exponent), x.order * exponent, plain.power(x.factor, exponent))

    def variable_power(self, x: Growth, exponent: Growth) -> Growth:
        if np.ptp(exponent.range) == 0:
            return self.power(x, float(exponent.range.flat[0]))
        return without_growth(plain.variable_power(x.range, exponent.range))

    def apply(self, name: str, *arguments: Growth) -> Growth:
        result = plain.FUNCTIONS[name](*(x.range for x in arguments))
        x = arguments[0]
        if name == "Abs":
            return Growth(result, x.order, plain.absolute(x.factor))
        if name == "Hyperbola":
            return self.power(self.add(without_growth(np.ones((2, 1))), self.power(x, 2.0)), 0.5)
        if name not in _BELOW_EXP:
            return without_growth(result)
        # r^K exp(c r^p) falls from the radius on, provided that c p radius^p <= -K.
        slope = -plain.absolute(x.factor)[0] if name == "SechSquared" else x.factor[1]
        exponent = slope * self._radius**x.order
        decays = (x.order > 0) & (exponent * x.order <= -_DECAY)
        peak = 3 * np.exp(_DECAY * np.log(self._radius) + exponent) + plain.TINY
        factor = np.where(decays, np.array([np.zeros_like(peak), peak]), result)
        return Growth(result, np.where(decays, -_DECAY, 0.0), factor)

    def _rescaled(self, x: Growth, order: NDArray[np.float64] | float) -> Interval:
        """The interval that holds x / r^order."""
        gap = x.order - order
        start = self._radius**gap
        scale = np.array([np.where(gap < 0, 0.0, start), np.where(gap > 0, np.inf, start + plain.TINY)])
        return plain.multiply(x.factor, plain.widen(scale))

    def _tightened(self, x: Interval, order: NDArray[np.float64], factor: Interval) -> Growth:
        x = plain.intersect(x, self._rescaled(Growth(x, order, factor), 0.0))
        useful = np.isfinite(factor).all(axis=0)
        return Growth(x, np.where(useful, order, 0.0), np.where(useful, factor, x))


def coordinate(x: Interval, leads: bool) -> Growth:
    """A coordinate in units of r: exactly +-1 if it is the largest, and anything smaller if another is."""
    unbounded = np.isinf(x).any(axis=0)
    signs = np.sign(x)
    factor = signs if leads else np.array([np.minimum(signs[0], 0.0), np.maximum(signs[1], 0.0)])
    return Growth(x, unbounded.astype(float), np.where(unbounded, factor, x))
