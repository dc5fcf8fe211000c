"""Initial laws."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import finite_array
from ._errors import InputError
from ._space import Function, Space


class Gaussian:
    """Independent normal coordinates. `mean` and `std` are scalars or one value a coordinate; std 0 is a point."""

    def __init__(self, mean: ArrayLike = 0.0, std: ArrayLike = 1.0) -> None:
        self.mean, self.std = finite_array(mean, "mean"), finite_array(std, "std")
        if self.mean.ndim > 1 or self.std.ndim > 1:
            raise InputError("mean and std must be scalars or one value a coordinate")
        if (self.std < 0).any():
            raise InputError(f"std must be at least 0, not {self.std.tolist()}")

    def resized(self, dimension: int) -> Gaussian:
        """The same law with `mean` and `std` as arrays of one value a coordinate."""
        for name, array in (("mean", self.mean), ("std", self.std)):
            if array.size not in (1, dimension):
                raise InputError(f"the Gaussian's {name} has {array.size} values for {dimension} variable(s)")
        return Gaussian(np.zeros(dimension) + self.mean, np.zeros(dimension) + self.std)

    def on(self, space: Space) -> Gaussian:
        return self.resized(space.dimension)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Gaussian) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        return tuple(self.mean.ravel().tolist()), tuple(self.std.ravel().tolist())

    def __repr__(self) -> str:
        return f"Gaussian(mean={self.mean.tolist()}, std={self.std.tolist()})"


class Density:
    """A start proportional to `density` inside `box`, one (low, high) a coordinate, and zero outside it.

    `density` is a formula in the process's variables or a Python function of them. It need not be normalised.
    """

    def __init__(self, density: Function, box: Sequence[tuple[float, float]]) -> None:
        self.density = density
        self.box = intervals(box, "box")

    def on(self, space: Space) -> Density:
        """A copy whose `field` is the density over these variables."""
        if len(self.box) != space.dimension:
            raise InputError(f"the density's box has {len(self.box)} intervals for {space.dimension} variable(s)")
        bound = Density(self.density, self.box)
        bound.field = space.field(self.density)
        return bound

    def __call__(self, *coordinates: ArrayLike) -> NDArray[np.float64]:
        """The unnormalised density, once it is the start of a process."""
        inside: Any = True
        for x, (low, high) in zip(coordinates, self.box, strict=True):
            inside = inside & (low <= np.asarray(x)) & (np.asarray(x) <= high)
        values = np.where(inside, self.field(*coordinates), 0.0)
        if not (good := np.isfinite(values) & (values >= 0)).all():
            point = [float(np.broadcast_to(x, values.shape).flat[np.argmin(good)]) for x in coordinates]
            raise InputError(f"the initial density is negative or undefined at {point}")
        return values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Density) and self.box == other.box and (self.field - other.field).is_zero

    def __hash__(self) -> int:
        return hash(self.box)

    def __repr__(self) -> str:
        return f"Density({self.density!r}, box={list(self.box)})"

    field: Any


def intervals(pairs: Any, name: str) -> tuple[tuple[float, float], ...]:
    array = np.atleast_2d(finite_array(pairs, name))
    if array.ndim != 2 or array.shape[1] != 2 or not (array[:, 0] < array[:, 1]).all():
        raise InputError(f"{name} must be one (low, high) a coordinate, with low < high, not {pairs!r}")
    return tuple((low, high) for low, high in array.tolist())


def start_on(initial: Any, space: Space) -> Gaussian | Density:
    if not space.dimension:
        raise InputError("a process needs at least one variable")
    if not isinstance(initial, Gaussian | Density):
        raise InputError(f"initial must be an sde.Gaussian or an sde.Density, not {initial!r}")
    return initial.on(space)
