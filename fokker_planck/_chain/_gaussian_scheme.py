"""Chains whose step is one affine map stay Gaussian, so their tails are known at any depth and any step size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

import sde
from fokker_planck._axis import Array, Indices
from fokker_planck._chain._lattice import Lattice, hull
from fokker_planck._chain._log_scheme import LogFrames
from fokker_planck._chain._moves import Dynamics


def gaussian_laws(dynamics: Dynamics) -> tuple[Array, Array] | None:
    """Means [step from 1, chain, axis] and covariances, if every chain stays Gaussian."""
    steps, d = len(dynamics.sizes), dynamics.dimension
    means, covariances = np.empty((steps, len(dynamics.chains), d)), np.empty((steps, len(dynamics.chains), d, d))
    for c, (chain, stepper) in enumerate(zip(dynamics.chains, dynamics.separately, strict=True)):
        if len(stepper.batches.counts[0]) > 1 or not isinstance(chain.initial, sde.Gaussian):
            return None
        if (quadratic := stepper.gradients.objectives[0].quadratic()) is None:
            return None
        hessian, mean, covariance = (
            quadratic[0] + chain.weight_decay * np.eye(d),
            chain.initial.mean,
            np.diag(chain.initial.std**2),
        )
        for k, (size, noise) in enumerate(zip(dynamics.sizes[:, c], dynamics.noise[:, c], strict=True)):
            shrink = np.eye(d) - size * hessian
            means[k, c] = mean = shrink @ mean - size * quadratic[1]
            covariances[k, c] = covariance = shrink @ covariance @ shrink.T + noise**2 * np.eye(d)
    return (means, covariances) if np.isfinite(covariances).all() else None


@dataclass
class GaussianScheme:
    """Shows those laws as `LogScheme` would. `density` is the number of nodes to the narrowest standard deviation."""

    means: Array
    covariances: Array
    depth: float
    density: float
    finest: Callable[[Array], Array]
    cover: tuple[Array, ...] = ()

    def frames(self, wanted: Indices, report: Callable[[int], None]) -> Iterator[LogFrames]:
        for step in wanted:
            means, covariances = self.means[step - 1], self.covariances[step - 1]
            precisions, reach = np.linalg.inv(covariances), np.sqrt(2 * self.depth * np.diagonal(covariances, 0, 1, 2))
            box = hull(*(means[..., None] + reach[..., None] * [-1, 1]), *self.cover)
            narrowest = np.diagonal(precisions, 0, 1, 2).max(axis=0) ** -0.5
            lattice = Lattice.covering(box, np.minimum(narrowest, self.finest(box)) / (1.3 * self.density))
            offsets = lattice.points - means[..., None]
            logs = (
                np.sum(offsets * (precisions @ offsets), axis=1)
                + np.linalg.slogdet(2 * np.pi * covariances)[1][:, None]
            )
            report(1)
            yield LogFrames(lattice, np.array([step]), -logs[None] / 2)
