"""The law of one process at several times."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes

import sde
from fokker_planck._axis import Array
from fokker_planck._measure import estimates, measure
from fokker_planck._observables import DensityAt, Entropy, Mean
from fokker_planck._request import check_request
lazy from fokker_planck._plot import plot_law


def solve(process: sde.Diffusion | sde.SGLD, times: ArrayLike, *, rtol: float = 1e-4, atol: float = 0.0) -> Law:
    """The law of `process` at each of the `times` (step numbers, for a chain). It chooses its own box and grids."""
    times = sde.check_times(process, times)
    check_request(process, None, [], rtol, atol)
    law = Law(process, times, rtol, atol)
    law.box  # noqa: B018  (solves once, so that a bad problem is refused here)
    return law


@dataclass(frozen=True, eq=False)
class Law:
    """Each question is answered on grids refined for it, to the tolerance given to `solve`."""

    process: sde.Diffusion | sde.SGLD
    times: Array
    rtol: float
    atol: float

    def expect(self, function: Any) -> sde.Curve:
        """The mean of a formula or a Python function of the coordinates. `rtol` refers to the mean of its size."""
        curve = self._measure(Mean(self.process.field(function)))
        return replace(curve, label=f"mean of {function}" if isinstance(function, str) else curve.label).warned()

    def entropy(self) -> sde.Curve:
        """The differential entropy, in nats."""
        return self._measure(Entropy()).warned()

    def density(self, points: ArrayLike) -> Array:
        """The density [time, point] at `points` [point, coordinate], to `rtol` of its largest value at each time.

        In one dimension `points` may be a plain list of numbers.
        """
        dimension = self.process.dimension
        try:
            array = np.asarray(points, dtype=float)
        except TypeError, ValueError:
            raise sde.InputError("points must be numbers in a regular array") from None
        array = array.reshape(-1, 1) if dimension == 1 and array.ndim < 2 else np.atleast_2d(array)
        if array.ndim != 2 or array.shape[1] != dimension or not np.isfinite(array).all():
            raise sde.InputError(
                f"points must be finite, with {dimension} coordinate(s) each; their shape is {array.shape}"
            )
        if not len(array):
            return np.empty((len(self.times), 0))
        (found,) = estimates(self.process, None, self.times, [DensityAt(array)], self.rtol, self.atol)
        sde.Curve(
            self.times, found.scale[:, 0], found.error.max(axis=1), not found.reason, "the density", found.reason
        ).warned()
        return np.maximum(found.values, 0)

    @cached_property
    def box(self) -> Array:
        """[axis, side]: eight standard deviations about the mean, at all the times, within the walls."""
        axes = [
            sde.Field.from_expression(sde.coordinate(k) ** n, self.process.dimension)
            for k in range(self.process.dimension)
            for n in (1, 2)
        ]
        curves = measure(self.process, None, self.times, [Mean(field) for field in axes], rtol=1e-2)
        means, squares = (np.nan_to_num([curve.values for curve in curves[first::2]]) for first in (0, 1))
        reach = 8 * np.sqrt(np.maximum(squares - means**2, 0)) + 1e-3 * np.sqrt(abs(squares)) + 1e-12
        box = np.stack([(means - reach).min(axis=1), (means + reach).max(axis=1)], axis=1)
        walls = np.array(getattr(self.process, "domain", None) or [(-np.inf, np.inf)])
        return np.clip(box, walls[:, :1], walls[:, 1:])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The density at each time in 1-D; at the last time, its contours in 2-D and its marginals in 3-D."""
        shown = self.times if self.process.dimension == 1 else self.times.max(keepdims=True)
        start = self.process.initial
        if isinstance(start, sde.Gaussian) and not start.std.all():
            shown = shown[shown > 0]
        if not len(shown):
            raise sde.InputError("a point start has no density to draw at time 0")
        rough = Law(self.process, shown, max(self.rtol, 1e-3), 0.0)
        labels = [f"step {time}" if isinstance(self.process, sde.SGLD) else f"t = {time:g}" for time in shown]
        return plot_law(rough.density, rough.box, self.process.variables, labels, ax)

    def _measure(self, observable: Mean | Entropy) -> sde.Curve:
        return measure(self.process, None, self.times, [observable], rtol=self.rtol, atol=self.atol)[0]
