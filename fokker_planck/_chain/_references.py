"""Laws to compare with that need no solving: a fixed law, or a chain that only decays and diffuses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import sde
from fokker_planck._axis import Array, Indices
from fokker_planck._chain._lattice import grid_points
from fokker_planck._chain._laws import start_box
from fokker_planck._chain._moves import Stepper


@dataclass(frozen=True, eq=False)
class Normal:
    """Independent normal coordinates, with `means` and `stds` as [step from 0, axis]."""

    means: Array
    stds: Array
    error = 0.0

    def box(self, steps: Indices) -> Array:
        means, reach = self.means[steps], 8.3 * self.stds[steps]
        return np.stack([(means - reach).min(axis=0), (means + reach).max(axis=0)], axis=1)

    def scale(self, steps: Indices) -> Array:
        return self.stds[steps].min(axis=0)

    def log_density(self, points: Array, steps: Indices) -> Array:
        """[step, point]."""
        means, stds = self.means[steps, :, None], self.stds[steps, :, None]
        return (-0.5 * ((points - means) / stds) ** 2).sum(axis=1) - np.log(np.sqrt(2 * np.pi) * stds).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """The same for a stationary law."""

    law: Any

    @property
    def error(self) -> float:
        return float(self.law.error)

    def box(self, steps: Indices) -> Array:
        return np.array(self.law.box, float)

    def scale(self, steps: Indices) -> Array:
        return np.ptp(self.box(steps), axis=1) / 30

    def log_density(self, points: Array, steps: Indices) -> Array:
        return np.broadcast_to(self.law.log_density(*points), (len(steps), points.shape[1]))


Reference = Normal | Equilibrium


def reference_for(p: sde.SGLD, q: Any, last: int) -> Reference | None:
    """None if q is absent or has to be solved for."""
    if isinstance(q, sde.Gaussian):
        law = q.resized(p.dimension)
        if not law.std.all():
            raise sde.InputError("the fixed law must have a density, so its std must be positive")
        return Normal(*(np.broadcast_to(value, (last + 1, p.dimension)) for value in (law.mean, law.std)))
    if not isinstance(q, sde.SGLD):
        return None if q is None else Equilibrium(q)
    if q.objective.formula == p.objective.formula:
        return None
    if isinstance(q.initial, sde.Density) or not q.objective.at(q.data.points[0]).derivative(0).is_zero:
        return None
    if not Stepper.of(q).gradients.is_flat:
        return None
    means, variances = [q.initial.mean], [q.initial.std**2]
    for shrink, noise in zip(1 - q.step_sizes[:last] * q.weight_decay, q.noise, strict=False):
        means.append(shrink * means[-1])
        variances.append(shrink**2 * variances[-1] + noise**2)
    prior = Normal(np.array(means), np.sqrt(variances))
    return None if _barely_moves(p, prior) else prior


def _barely_moves(p: sde.SGLD, law: Normal) -> bool:
    """Whether p's gradients are so weak that its gap from such a law has to be evolved in its own right."""
    box = start_box(sde.Gaussian(law.means[-1], law.stds.max(axis=0)), 4.0)
    points = grid_points([np.linspace(low, high, 7) for low, high in box])
    pull = abs(Stepper.of(p).gradients(points) - p.weight_decay * points).max(axis=(0, 2))
    return bool(np.all(pull * p.step_sizes[0] < 1e-3 * law.stds[1]))
