"""Pairs of known laws, and their divergences and means. Nothing here is shared with the engines under test."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import mpmath
import numpy as np
import sympy
from scipy.optimize import brentq

LONG = np.longdouble  # three more digits, and tails down to 1e-4900


@dataclass(frozen=True)
class Quantity:
    """A divergence, "fisher", "entropy", or the "mean" or "gap" of `formula`, which may jump or bend at `corner`.

    `calculus` is "rate" for its time derivative, and "integral" for its integral over time.
    """

    kind: str
    order: float | None = None
    epsilon: float | None = None
    formula: str = ""
    corner: float = 0.0
    calculus: str = ""


def function_of(formula: str, derivative: bool = False) -> Callable:
    """One of our own formulas in x as a NumPy function, through SymPy's parser and not the project's."""
    x = sympy.Symbol("x", real=True)
    expression = sympy.sympify(formula, {"x": x, "step": sympy.Heaviside})
    compiled = sympy.lambdify(x, expression.diff(x) if derivative else expression, "numpy")
    return lambda points: compiled(points) + np.zeros_like(points)


def gauss_panels(edges: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()


def _excess(r: np.ndarray) -> np.ndarray:
    """exp(r) - 1 - r without cancellation."""
    return np.where(np.abs(r) < 1e-4, r * r / 2 * (1 + r / 3 * (1 + r / 4 * (1 + r / 5))), np.expm1(r) - r)


@dataclass(frozen=True)
class LinePair:
    """Two laws on the line, smooth between `edges`; `logs(x)` gives ln q and ln(p/q)."""

    edges: np.ndarray
    logs: Callable
    order: int = 16

    def _crossings(self, level: float) -> list[float]:
        x = gauss_panels(self.edges, self.order)[0]
        above = self.logs(x.astype(LONG))[1] > level

        def height(y: float) -> float:
            return float(self.logs(np.array([y], LONG))[1][0] - level)

        brackets = [(x[i], x[i + 1]) for i in np.flatnonzero(above[1:] != above[:-1])]
        return [brentq(height, a, b, xtol=1e-14) for a, b in brackets if height(a) * height(b) < 0]

    def value(self, quantity: Quantity) -> float:
        kind, level = quantity.kind, quantity.epsilon or 0.0
        corners = self._crossings(level) if kind in ("total_variation", "hockey_stick") else [quantity.corner]
        x, weights = gauss_panels(np.union1d(self.edges, np.clip(corners, *self.edges[[0, -1]])), self.order)
        log_q, r = (np.asarray(part, LONG) for part in self.logs(x.astype(LONG)))

        def total(near: Callable, far: Callable) -> np.longdouble:
            """The integral of q near(r) where r is moderate, and of far(ln q, r) where exp(r) may overflow."""
            close = r < 30
            return (weights * np.exp(log_q))[close] @ near(r[close]) + weights[~close] @ far(log_q[~close], r[~close])

        def power(a: float) -> np.longdouble:
            return total(lambda r: _excess(a * r) - a * _excess(r), lambda q, r: np.exp(q + a * r) - a * np.exp(q + r))

        if kind == "mean":
            return float((weights * np.exp(log_q + r)) @ function_of(quantity.formula)(x))
        if kind == "gap":
            return float((weights * np.exp(log_q) * np.expm1(r)) @ function_of(quantity.formula)(x))
        if kind == "entropy":
            return float(-(weights * np.exp(log_q + r)) @ (log_q + r))
        if kind == "fisher":
            step = LONG(1e-4 * np.diff(self.edges).min() / self.order)
            slope = (self.logs(x + step)[1] - self.logs(x - step)[1]) / (2 * step)
            return float((weights * np.exp(log_q + r)) @ slope**2)
        if kind == "kl":
            return float(total(lambda r: r * np.expm1(r) - _excess(r), lambda q, r: np.exp(q + r) * (r - 1)))
        if kind == "squared_hellinger":
            return float(-power(0.5))
        if kind == "chi_square":
            return float(power(2.0))
        if kind == "renyi":
            return float(np.log1p(power(quantity.order)) / (quantity.order - 1))
        return float((weights * np.exp(log_q + r)) @ -np.expm1(np.minimum(level - r, 0)))


@dataclass(frozen=True)
class ProductPair:
    """Independent coordinates. Total variation and the hockey stick need all factors but the first to be equal."""

    factors: list

    def value(self, quantity: Quantity) -> float:
        values = np.array([factor.value(quantity) for factor in self.factors])
        if quantity.kind == "squared_hellinger":
            return -math.expm1(np.log1p(-values).sum())
        if quantity.kind == "chi_square":
            return math.expm1(np.log1p(values).sum())
        return float(values.sum())


@dataclass(frozen=True)
class Combination:
    """A weighted sum over the pairs at several times: a difference quotient, or a quadrature."""

    pairs: list
    weights: np.ndarray

    def value(self, quantity: Quantity) -> float:
        return float(self.weights @ [pair.value(quantity) for pair in self.pairs])


@dataclass(frozen=True)
class NormalPair:
    """Two normal laws, as (mean, covariance) in mpmath. Total variation and the hockey stick need one covariance."""

    p: tuple
    q: tuple

    def _log_affinity(self, a: float) -> mpmath.mpf:
        """ln of the integral of p^a q^(1 - a)."""
        a, gap = mpmath.mpf(a), self.p[0] - self.q[0]
        mixed = a * self.q[1] + (1 - a) * self.p[1]
        if min(mpmath.eigsy((mixed + mixed.T) / 2, eigvals_only=True)) <= 0:
            return mpmath.inf
        logs = [mpmath.log(mpmath.det(matrix)) for matrix in (mixed, self.p[1], self.q[1])]
        return (a * (a - 1) * (gap.T * mixed**-1 * gap)[0] - logs[0] + (1 - a) * logs[1] + a * logs[2]) / 2

    def value(self, quantity: Quantity) -> float:
        gap, precision = self.p[0] - self.q[0], self.q[1] ** -1
        distance, ratio = mpmath.sqrt((gap.T * precision * gap)[0]), precision * self.p[1]
        if quantity.kind == "kl":
            trace = sum(ratio[i, i] - 1 for i in range(ratio.rows))
            return float((trace - mpmath.log(mpmath.det(ratio)) + distance**2) / 2)
        if quantity.kind == "squared_hellinger":
            return float(-mpmath.expm1(self._log_affinity(0.5)))
        if quantity.kind == "chi_square":
            return float(mpmath.expm1(self._log_affinity(2)))
        if quantity.kind == "renyi":
            return float(self._log_affinity(quantity.order) / (quantity.order - 1))
        level = mpmath.mpf(quantity.epsilon or 0)
        shift = level / distance
        return float(mpmath.ncdf(distance / 2 - shift) - mpmath.exp(level) * mpmath.ncdf(-distance / 2 - shift))


@dataclass(frozen=True)
class InfinitePair:
    """A pair whose tails make the divergence asked for infinite."""

    def value(self, quantity: Quantity) -> float:
        return math.inf


def closed_form(log_p: Callable, log_q: Callable, edges: np.ndarray, level: int) -> LinePair:
    """A pair from two log densities, with the quadrature of the given level."""

    def logs(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reference = log_q(x)
        return reference, log_p(x) - reference

    return LinePair(edges, logs, 12 + 6 * level)


def from_gap(edges: np.ndarray, densities: Callable, floor: float, order: int) -> LinePair:
    """A pair from `densities(x)` = (q, p - q), which are taken for noise where q is below `floor`."""

    def logs(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        q, gap = densities(x.astype(float))
        ratio = np.where(q > floor, gap / np.maximum(q, floor), 0.0)
        return np.log(np.maximum(q, 1e-300)), np.log1p(np.maximum(ratio, -1 + 1e-16))

    return LinePair(edges, logs, order)
