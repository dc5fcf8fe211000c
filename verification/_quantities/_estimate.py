"""Numbers with errors, and their arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import sde

_UNARY = ("sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "sinh", "cosh", "erf")
_UFUNCS = (
    {name: f"{name}(a)" for name in _UNARY}
    | {"add": "a + b", "subtract": "a - b", "multiply": "a * b", "divide": "a / b", "power": "a^b"}
    | {"negative": "-a", "absolute": "abs(a)", "square": "a^2", "maximum": "max(a, b)", "minimum": "min(a, b)"}
)


@dataclass(frozen=True, eq=False)
class Estimate(np.lib.mixins.NDArrayOperatorsMixin):
    """A best `value`, with `low <= truth <= high`. Operators and NumPy's common functions carry the interval."""

    value: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @classmethod
    def of(cls, value: Any, error: ArrayLike = 0.0) -> Estimate:
        """From an Estimate, a Curve, or numbers with an absolute error."""
        if isinstance(value, Estimate):
            return value
        if isinstance(value, sde.Curve):
            value, error = value.values, value.error
        value = np.asarray(value, dtype=float)
        with np.errstate(invalid="ignore"):
            low, high = value - error, value + error
        return cls.between(value, np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high))

    @classmethod
    def between(cls, value: ArrayLike, low: ArrayLike, high: ArrayLike) -> Estimate:
        return cls(*np.broadcast_arrays(*(np.asarray(part, dtype=float) for part in (value, low, high))))

    @classmethod
    def stack(cls, estimates: Sequence[Estimate]) -> Estimate:
        return cls(*(np.stack(parts) for parts in zip(*(estimate.parts for estimate in estimates), strict=True)))

    @classmethod
    def through(cls, field: sde.Field, arguments: Sequence[Estimate]) -> Estimate:
        """A function of estimates, one a coordinate, by interval arithmetic."""
        values, lows, highs = (np.broadcast_arrays(*parts) for parts in zip(*(a.parts for a in arguments), strict=True))
        value = field(*values)
        corners = [np.stack(ends, axis=-1).reshape(value.size, -1) for ends in (lows, highs)]
        low, high = sde.enclose(field, corners[0], corners[1])
        low, high = low.reshape(value.shape), high.reshape(value.shape)
        # Intervals treat an infinite end as never attained, but an infinite divergence is exactly that.
        attained = np.isinf(value) & np.any([np.isinf(a) & (a == b) for a, b in zip(lows, highs, strict=True)], axis=0)
        attained |= np.isinf(value) & (np.abs(low) >= 1e290) & (np.sign(low) == np.sign(high))
        attained |= np.isinf(value) & np.all(np.equal(lows, highs), axis=0)
        return cls(
            value, np.where(attained, value, np.fmin(low, value)), np.where(attained, value, np.fmax(high, value))
        )

    @property
    def parts(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        return self.value, self.low, self.high

    @property
    def error(self) -> NDArray[np.float64]:
        """The distance to the farther end."""
        with np.errstate(invalid="ignore"):
            error = np.fmax(self.high - self.value, self.value - self.low)
        return np.where(self.low == self.high, 0.0, np.where(np.isnan(error), np.inf, error))

    def map(self, increasing: Any) -> Estimate:
        """Through a function that never decreases in any entry, such as a sum or a maximum along an axis."""
        return Estimate.between(*map(increasing, self.parts))

    def broadcast(self, shape: tuple[int, ...]) -> Estimate:
        return self.map(lambda part: np.broadcast_to(part, shape))

    def __getitem__(self, index: Any) -> Estimate:
        return self.map(lambda part: part[index])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.__name__ not in _UFUNCS:
            return NotImplemented
        return Estimate.through(_operation(ufunc.__name__, len(inputs)), [Estimate.of(value) for value in inputs])

    def __repr__(self) -> str:
        return f"Estimate({self.value} ± {self.error})"


@cache
def _operation(name: str, count: int) -> sde.Field:
    return sde.Field.from_expression(sde.Scope((("a", 1), ("b", 1))).expression(_UFUNCS[name]), count)
