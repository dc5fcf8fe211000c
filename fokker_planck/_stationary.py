"""The stationary law of a diffusion."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes

import sde
from fokker_planck._axis import Array, mesh
from fokker_planck._equilibrium._gibbs import Gibbs
from fokker_planck._equilibrium._linear import affine_drift, gaussian_energy
from fokker_planck._plot import plot_law
lazy from fokker_planck._equilibrium._steady import Steady


class Stationary:
    """The law that `process` settles to. It can stand as q in `divergence`."""

    def __init__(self, process: sde.Diffusion, rtol: float = 1e-4) -> None:
        check_at_rest(process, rtol, "a stationary law")
        self.process, self.dimension, self.rtol = process, process.dimension, rtol
        beta = float(process.beta_at(0.0))
        self._law: Gibbs | Steady
        if affine := affine_drift(process):
            self._law = Gibbs(gaussian_energy(*affine, beta), None, rtol, 1e-14 * np.linalg.cond(affine[0]))
        elif (potential := gibbs_potential(process)) is not None:
            self._law = Gibbs(beta * potential, process.domain, rtol)
        else:
            self._law = Steady(process, rtol)

    @property
    def exact_tails(self) -> bool:
        """Whether `error` is relative to the density at each point. Otherwise it is relative to the peak."""
        return self._law.exact_tails

    @property
    def box(self) -> Array:
        """[axis, 2]: the box that holds the mass."""
        return self._law.box

    @property
    def error(self) -> float:
        """The relative error of the density."""
        return self._law.error

    def expect(self, f: str | sde.Field | Callable[..., Any]) -> sde.Curve:
        """The mean of a formula or a Python function, as a curve with one entry, at time infinity."""
        field = self.process.field(f)
        if field.uses_time:
            raise sde.InputError("a function of t has no stationary mean")
        mean = self._law.mean(field)
        label = f"stationary mean of {f}" if isinstance(f, str) else "stationary mean"
        return sde.Curve(np.array([np.inf]), mean.values, mean.error, not mean.reason, label, mean.reason).warned()

    def log_density(self, *coordinates: ArrayLike) -> Array:
        """The logarithm of the density at the broadcast coordinates."""
        axes, inside = [np.asarray(x, dtype=float) for x in coordinates], np.ones((), bool)
        for axis, (low, high) in enumerate(self.process.domain or ()):
            if self.process.boundary == "periodic":
                axes[axis] = low + (axes[axis] - low) % (high - low)
            inside = inside & (low <= axes[axis]) & (axes[axis] <= high)
        return np.where(inside, self._law.log_density(*axes), -np.inf)

    def density(self, points: ArrayLike) -> Array:
        """The density at `points` [point, coordinate], as [time, point] with one row like that of any law."""
        array = np.asarray(points, dtype=float)
        array = array.reshape(-1, 1) if self.dimension == 1 and array.ndim < 2 else np.atleast_2d(array)
        if array.shape[1:] != (self.dimension,) or not np.isfinite(array).all():
            raise sde.InputError(f"points must be finite, with {self.dimension} coordinate(s) each")
        if self.error > self.rtol:
            message = f"the stationary density has not converged: its relative error is {self.error:.1e}"
            warnings.warn(message, sde.ConvergenceWarning, stacklevel=2)
        return np.exp(self.log_density(*array.T))[None]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The density in one or two dimensions, and its marginals in three."""
        return plot_law(self.density, self.box, self.process.variables, ["stationary"], ax)

    def __repr__(self) -> str:
        return f"Stationary({self.process})"


def stationary(process: sde.Diffusion, *, rtol: float = 1e-4) -> Stationary:
    """The stationary law of a diffusion in one to three dimensions. Raises ValueError if it has none."""
    return Stationary(process, rtol)


def check_at_rest(process: sde.Diffusion, rtol: float, what: str) -> None:
    if not isinstance(process, sde.Diffusion):
        raise sde.InputError(f"{what} needs an sde.Langevin or sde.Diffusion; for a chain, use solve at a late step")
    if not process.autonomous:
        raise sde.InputError(f"{what} needs a drift and a beta that do not depend on t")
    if process.dimension > 3:
        raise sde.InputError(f"{what} is limited to 3 dimensions, not {process.dimension}; use sde.simulate")
    if not isinstance(rtol, int | float) or not 0 < rtol < 1:
        raise sde.InputError(f"rtol must be a number between 0 and 1, not {rtol!r}")


def gibbs_potential(process: sde.Diffusion) -> sde.Field | None:
    """F, if the stationary law is exp(-beta F). On a torus that fails when F does not come back to its value."""
    potential = process.potential
    if potential is None or process.boundary != "periodic":
        return potential
    assert process.domain is not None
    for axis, ends in enumerate(process.domain):
        lines = [
            np.linspace(*side, 23) if other != axis else np.array(ends) for other, side in enumerate(process.domain)
        ]
        mismatch = np.ptp(potential(*mesh(lines)), axis=axis).max()
        if mismatch > 1e-13 * (1 + potential.magnitude(*mesh(lines)).max()):
            return None
    return potential
