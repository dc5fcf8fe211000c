"""A user's Python function of the coordinates, where a formula would otherwise stand."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._errors import InputError

# Central differences of order 8 leave about 1e-12 of round-off, and resolve features down to about 0.01.
_STEP = 2.0**-10
_WEIGHTS = (4 / 5, -1 / 5, 4 / 105, -1 / 280)


def takes_time(function: Callable[..., Any], dimension: int) -> bool:
    """Whether it needs one argument more than there are coordinates."""
    if isinstance(function, np.ufunc):
        return function.nin > dimension
    parameters = inspect.signature(function).parameters.values()
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return sum(p.default is p.empty or p.name == "t" for p in positional) > dimension


@dataclass(frozen=True)
class PythonFunction:
    function: Callable[..., Any]
    uses_time: bool = False
    extra: tuple[float, ...] = ()  # a data row, passed after the coordinates
    component: int | None = None  # of a function that returns the whole drift
    axes: tuple[int, ...] = ()  # along which it is differentiated; -1 is time

    def derivative(self, axis: int) -> PythonFunction:
        return replace(self, axes=(*self.axes, axis))

    def __call__(self, coordinates: Sequence[Any], t: Any) -> Any:
        return self._differentiated([*coordinates, t], self.axes)

    def _differentiated(self, arguments: list[Any], axes: tuple[int, ...]) -> Any:
        if not axes:
            return self._value(arguments[:-1], arguments[-1])

        def moved(steps: int) -> Any:
            shifted = list(arguments)
            shifted[axes[0]] = shifted[axes[0]] + steps * _STEP
            return self._differentiated(shifted, axes[1:])

        return sum(weight * (moved(k) - moved(-k)) for k, weight in enumerate(_WEIGHTS, 1)) / _STEP

    def _value(self, coordinates: list[Any], t: Any) -> Any:
        arguments = [*np.broadcast_arrays(*coordinates), *self.extra, *[t] * self.uses_time]
        try:
            value = self.function(*arguments)
            return np.asarray(value if self.component is None else value[self.component], dtype=float)
        except (TypeError, ValueError, IndexError) as problem:
            raise InputError(
                f"the Python function must take one NumPy array a coordinate and work entry by entry: {problem}"
            ) from problem
