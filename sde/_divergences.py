"""Each divergence, defined once, in a form that keeps its digits when p is close to q."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import positive_number
from ._errors import InputError

KINDS = ("squared_hellinger", "kl", "chi_square", "renyi", "total_variation", "hockey_stick")
_SERIES_BELOW, _SERIES_TERMS = 0.02, 9
Array = NDArray[np.float64]


@dataclass(frozen=True)
class Divergence:
    """A divergence of p from q is `finish` of the integral of `integrand`, which is never negative."""

    kind: str
    order: float | None = None
    epsilon: float | None = None

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"unknown kind {self.kind!r}: choose from {', '.join(KINDS)}")
        for name, owner in (("order", "renyi"), ("epsilon", "hockey_stick")):
            value = getattr(self, name)
            if (value is None) == (self.kind == owner):
                raise InputError(f"{owner} needs {name}=" if value is None else f"{name}= is only for kind={owner!r}")
            if value is not None:
                object.__setattr__(self, name, positive_number(value, name, or_zero=name == "epsilon"))

    @property
    def label(self) -> str:
        if self.kind == "renyi":
            return f"Rényi divergence of order {self.order:g}"
        if self.kind == "hockey_stick":
            return f"hockey stick at ε = {self.epsilon:g}"
        return {"kl": "KL divergence", "squared_hellinger": "squared Hellinger", "chi_square": "χ²"}.get(
            self.kind, "total variation"
        )

    @property
    def power(self) -> float | None:
        """The a for which it is a function of the integral of p^a q^(1-a); None where the integrand has a kink."""
        return {"squared_hellinger": 0.5, "kl": 1.0, "chi_square": 2.0, "renyi": self.order}.get(self.kind)

    @property
    def bounded(self) -> bool:
        """Whether the integrand is at most a multiple of p + q, so that ratios of far tails cannot matter."""
        return self.power is None or self.power < 1

    def signed(self, p: Array, q: Array, gap: Array) -> Array:
        """For total variation and the hockey stick: the smooth function at whose zeros the integrand has a kink."""
        return gap - math.expm1(min(self.epsilon or 0.0, 700.0)) * q

    def integrand(self, p: Array, q: Array, gap: Array) -> Array:
        """From densities or masses p, q >= 0 and gap = p - q, which the caller has without cancellation."""
        if self.kind == "total_variation":
            return np.abs(gap) / 2
        if (power := self.power) is None:
            return np.maximum(self.signed(p, q, gap), 0)
        with np.errstate(all="ignore"):
            if self.kind == "squared_hellinger":
                values = (gap / (np.sqrt(p) + np.sqrt(q))) ** 2 / 2
            elif power == 2:
                values = gap * (gap / q)
            else:
                log_ratio = np.where(np.abs(gap) < q / 2, np.log1p(gap / q), np.log(p) - np.log(q))
                values = q * log_ratio**2 * _series(power, log_ratio)
                if (far := ~(np.abs(log_ratio) * max(power, 1) < _SERIES_BELOW)).any():
                    values, (p_far, q_far) = np.array(values), (np.broadcast_to(x, far.shape)[far] for x in (p, q))
                    values[far] = np.exp(self.log_integrand(np.log(p_far), np.log(q_far), log_ratio[far]))
        return np.where((p == 0) & (q == 0), 0.0, values)

    def log_integrand(self, log_p: Array, log_q: Array, log_ratio: Array) -> Array:
        """Its logarithm, for laws that underflow. `log_ratio` is ln(p/q), again without cancellation."""
        with np.errstate(all="ignore"):
            size, larger = np.abs(log_ratio), np.maximum(log_p, log_q)
            if self.kind == "total_variation":
                values = larger + np.log(-np.expm1(-size) / 2)
            elif (power := self.power) is None:
                values = log_p + np.log(-np.expm1(np.minimum((self.epsilon or 0.0) - log_ratio, 0)))
            else:
                values = _log_power_integrand(power, log_p, log_q, log_ratio)
                values = values - math.log(2) * (self.kind == "squared_hellinger")
        return np.where(larger == -np.inf, -np.inf, values)

    def finish(self, total: ArrayLike) -> Array:
        """The divergence from the integral of `integrand`. It is increasing, so it carries error bars through."""
        total = np.asarray(total, dtype=float)
        if self.order in (None, 1.0):
            return total
        excess = float(self.order or 0) - 1
        with np.errstate(divide="ignore", over="ignore"):
            return np.log1p(np.maximum(excess * total, -1)) / excess

    def finish_log(self, log_total: ArrayLike) -> Array:
        """`finish` from the logarithm of the integral."""
        if self.order is not None and self.order > 1:
            return np.logaddexp(0, np.add(log_total, math.log(self.order - 1))) / (self.order - 1)
        with np.errstate(over="ignore"):
            return self.finish(np.exp(log_total))


def _series(a: float, u: Array) -> Array:
    """The integrand over q u^2, for a small u = ln(p/q)."""
    total = np.zeros(np.shape(u))
    for k in range(_SERIES_TERMS, 1, -1):
        total *= u
        total += math.fsum(a**j for j in range(1, k)) / math.factorial(k)
    return total


def _log_power_integrand(a: float, log_p: Array, log_q: Array, log_ratio: Array) -> Array:
    """ln of (p^a q^(1-a) - q - a (p - q)) / (a - 1), which is p ln(p/q) - p + q at a = 1."""
    u, excess = log_ratio, a - 1
    near = log_q + 2 * np.log(np.abs(u)) + np.log(_series(a, u))

    def relative_expm1(rate: float, x: Array) -> Array:
        return np.expm1(rate * x) / rate if rate else x

    # Each branch factors out the largest of p, q and p^a q^(1-a).
    if excess > 0:
        above = log_p + excess * u + np.log(relative_expm1(-excess, u) + np.exp(-excess * u) * np.expm1(-u))
        cross = np.exp(u) * relative_expm1(excess, u)
    else:
        above = log_p + np.log(relative_expm1(excess, u) + np.expm1(-u))
        cross = np.exp(a * u) * relative_expm1(-excess, u)
    below = log_q + np.log(np.where(u == -np.inf, 0.0, cross) - np.expm1(u))
    return np.where(np.abs(u) * max(a, 1) < _SERIES_BELOW, near, np.where(u > 0, above, below))
