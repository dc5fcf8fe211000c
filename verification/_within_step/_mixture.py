"""The law inside one step, a Gaussian mixture whose centres move, and the integrals that compare two of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

REACH = 9.0  # standard deviations beyond the outermost centre
_BLOCK = 512  # components evaluated at once


class Local(NamedTuple):
    """A mixture on a tensor grid: the density, and the mean score and drift given the position."""

    density: Array
    score: Array
    drift: Array


@dataclass(frozen=True)
class Mixture:
    """The sum of weights[i] N(centres[i], variance I), in which component i moves with velocity -drifts[i]."""

    weights: Array
    centres: Array
    drifts: Array
    variance: float

    def on(self, axes: list[Array]) -> Local:
        """Evaluate on the tensor grid of one or two axes. The kernel factorises, so the sums are matrix products."""
        dimension = len(axes)
        marks = self.weights * np.vstack([np.ones(len(self.weights)), self.centres.T, self.drifts.T])
        sums, reach = np.zeros((len(marks), *map(len, axes))), REACH * np.sqrt(self.variance)
        # Neighbouring components go together, since they reach the same window of the grid.
        order = np.lexsort([self.centres[:, -1], self.centres[:, 0] // reach])
        for part in np.array_split(order, 1 + len(order) // _BLOCK):
            window, kernels = [], []
            for axis, centre in zip(axes, self.centres[part].T, strict=True):
                window.append(slice(*np.searchsorted(axis, [centre.min() - reach, centre.max() + reach])))
                kernels.append(
                    np.exp(np.maximum((axis[window[-1]] - centre[:, None]) ** 2 / (-2 * self.variance), -300))
                )
            left = marks[:, part] if dimension == 1 else marks[:, None, part] * kernels[0].T
            sums[(slice(None), *window)] += left @ kernels[-1]
        means = sums[1:] / np.maximum(sums[0], 1e-300)
        score = (means[:dimension] - np.array(np.meshgrid(*axes, indexing="ij"))) / self.variance
        return Local(sums[0] / (2 * np.pi * self.variance) ** (dimension / 2), score, means[dimension:])


def axes_around(mixtures: list[Mixture], per_std: float) -> list[Array]:
    """Uniform axes that cover the mixtures, with `per_std` nodes to a standard deviation."""
    std = float(np.sqrt(mixtures[0].variance))
    centres = np.vstack([mixture.centres for mixture in mixtures])
    ends = zip(centres.min(axis=0) - REACH * std, centres.max(axis=0) + REACH * std, strict=True)
    return [np.arange(low, high, std / per_std) for low, high in ends]


def integrate(integrand: Callable[[Local, Local], Array], p: Mixture, q: Mixture, per_std: float) -> float:
    """The trapezoid rule, which converges exponentially on these analytic integrands."""
    axes = axes_around([p, q], per_std)
    return float(integrand(p.on(axes), q.on(axes)).sum() * np.prod([axis[1] - axis[0] for axis in axes]))


def drift_gap(p: Local, q: Local) -> Array:
    """The integrand of Lemma 4: sqrt(p q) |g - g'|^2."""
    return np.sqrt(p.density * q.density) * ((p.drift - q.drift) ** 2).sum(axis=0)


def hellinger_rate(beta: float) -> Callable[[Local, Local], Array]:
    """The integrand of dH/dt, the first line of the paper's (38)."""

    def integrand(p: Local, q: Local) -> Array:
        ratio = p.score - q.score
        return -np.sqrt(p.density * q.density) * (ratio * (ratio / beta + p.drift - q.drift)).sum(axis=0) / 4

    return integrand
