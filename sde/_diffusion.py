"""Diffusions with additive noise."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._callables import PythonFunction, takes_time
from ._checks import positive_number
from ._errors import InputError
from ._field import Field
from ._formula import Names
from ._jumps import find_jump
from ._space import Function, Space
from ._starts import Density, Gaussian, intervals, start_on

BOUNDARIES = ("reflecting", "periodic")


class Diffusion:
    """dw = drift(w, t) dt + sqrt(2/beta) dB.

    `drift` is one formula or Python function a variable, or one function that returns them all. A function
    takes one NumPy array a coordinate, and then t if it needs it. `beta` is a number, or a formula or
    function of t. `domain` puts walls at one (low, high) a coordinate.
    """

    potential: Field | None = None

    def __init__(
        self,
        drift: Sequence[Function] | Function,
        variables: Names = ("x",),
        *,
        beta: Function,
        initial: Gaussian | Density,
        constants: Mapping[str, Any] | None = None,
        domain: Sequence[tuple[float, float]] | None = None,
        boundary: str | None = None,
    ) -> None:
        self._space = Space(variables, constants)
        self.variables, self.dimension = self._space.variables, self._space.dimension
        self.constants = self._space.constants
        self.initial = start_on(initial, self._space)
        self.beta, self.beta_schedule = _temperature(beta, constants)
        self.domain, self.boundary = self._walls(domain, boundary)
        self._define(drift)

    def _define(self, drift: Any) -> None:
        size = self.dimension
        if callable(drift) and not isinstance(drift, Field):
            whole = _WholeDrift(drift, size)
            functions = [PythonFunction(whole, takes_time(drift, size), component=axis) for axis in range(size)]
            drift = [Field.from_function(function, size) for function in functions]
        components = drift if isinstance(drift, list | tuple) else [drift]
        if len(components) != size:
            raise InputError(f"the drift has {len(components)} component(s) for {size} variable(s)")
        self._drift = tuple(map(self.field, components))

    @cached_property
    def drift(self) -> tuple[Field, ...]:
        return self._drift if self.potential is None else tuple(-slope for slope in self.potential.gradient())

    @property
    def autonomous(self) -> bool:
        """Whether neither the drift nor beta depends on the time."""
        fields = self.drift if self.potential is None else [self.potential]
        return self.beta is not None and not any(field.uses_time for field in fields)

    def field(self, function: Function) -> Field:
        """A formula in this process's variables and constants, or a Python function of its coordinates."""
        return self._space.field(function)

    def beta_at(self, t: ArrayLike) -> NDArray[np.float64]:
        if self.beta_schedule is None:
            return np.full(np.shape(t), self.beta)
        values = self.beta_schedule(t=t)
        if not (good := np.isfinite(values) & (values > 0)).all():
            first = np.argmin(good)
            raise InputError(
                f"beta must be positive and finite, but is {values.flat[first]} at t = {np.ravel(t)[first]}"
            )
        return values

    def _walls(self, domain: Any, boundary: str | None) -> tuple[tuple[tuple[float, float], ...] | None, str | None]:
        if domain is None:
            if boundary is not None:
                raise InputError(f"boundary={boundary!r} needs a domain: one (low, high) a coordinate")
            return None, None
        walls, boundary = intervals(domain, "domain"), boundary or "reflecting"
        if len(walls) != self.dimension:
            raise InputError(f"the domain has {len(walls)} interval(s) for {self.dimension} variable(s)")
        if boundary not in BOUNDARIES:
            raise InputError(f"boundary must be 'reflecting' or 'periodic', not {boundary!r}")
        if isinstance(self.initial, Gaussian) and boundary == "reflecting":
            for name, mean, (low, high) in zip(self.variables, self.initial.mean, walls, strict=True):
                if not low <= mean <= high:
                    raise InputError(f"the start is centred at {name} = {mean}, outside the domain ({low}, {high})")
        return walls, boundary

    def __repr__(self) -> str:
        beta = "a schedule" if self.beta is None else self.beta
        return f"{type(self).__name__}(variables={list(self.variables)}, beta={beta}, initial={self.initial})"


class Langevin(Diffusion):
    """dw = -grad F(w, t) dt + sqrt(2/beta) dB, for a potential F given as a formula or a Python function."""

    potential: Field

    def __init__(self, potential: Function, variables: Names = ("x",), **options: Any) -> None:
        super().__init__(potential, variables, **options)

    def _define(self, drift: Any) -> None:
        self.potential = self.field(drift)
        if (point := find_jump(self.potential)) is not None:
            raise InputError(f"the potential jumps at {point}, so it has no gradient to follow: smooth the step")


class _WholeDrift:
    """In one dimension a drift function may return its array bare."""

    def __init__(self, function: Callable[..., Any], dimension: int) -> None:
        self.function, self.dimension = function, dimension

    def __call__(self, *arguments: Any) -> Any:
        value = self.function(*arguments)
        bare = not isinstance(value, list | tuple) and np.ndim(value) <= np.ndim(arguments[0])
        if len(components := [value] if bare else value) != self.dimension:
            raise InputError(f"the drift has {len(components)} component(s) for {self.dimension} variable(s)")
        return components

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _WholeDrift) and self.function == other.function

    def __hash__(self) -> int:
        return hash(self.function)


def _temperature(beta: Function, constants: Mapping[str, Any] | None) -> tuple[float | None, Field | None]:
    if isinstance(beta, str) or callable(beta):
        schedule = Space((), constants).field(beta)
        if schedule.uses_time:
            return None, schedule
        beta = float(schedule())
    return positive_number(beta, "beta"), None
