"""Laws that are known outright: the starts of the processes, and fixed laws to compare with."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import sde
from fokker_planck._axis import Array


@dataclass(frozen=True, eq=False)
class Normal:
    """Independent normal coordinates, wrapped around `period` [axis, side] if there is one."""

    mean: Array
    variance: Array
    period: Array | None = None

    def log_density(self, *coordinates: Array) -> Array:
        total: Any = 0.0
        for k, (x, mean, variance) in enumerate(zip(coordinates, self.mean, self.variance, strict=True)):
            offset = np.asarray(x - mean)[None]
            if self.period is not None:
                length = np.ptp(self.period[k])
                turns = int(9 * np.sqrt(variance) / length) + 2
                offset = offset % length + length * np.arange(-turns, turns).reshape((-1,) + (1,) * np.ndim(x))
            total = total + np.logaddexp.reduce(-(offset**2) / (2 * variance)) - np.log(2 * np.pi * variance) / 2
        return total

    def extent(self, depth: float) -> Array:
        """[axis, side]: where the density has fallen by the factor exp(-depth)."""
        return self.mean[:, None] + np.sqrt(2 * depth * self.variance)[:, None] * [-1, 1]

    @property
    def width(self) -> Array:
        return np.sqrt(self.variance)

    @property
    def centre(self) -> Array:
        """The mean, brought within the period."""
        return (
            self.mean
            if self.period is None
            else self.period[:, 0] + (self.mean - self.period[:, 0]) % np.ptp(self.period, axis=1)
        )

    def marginal(self, axis: int) -> Normal:
        return Normal(self.mean[[axis]], self.variance[[axis]], None if self.period is None else self.period[[axis]])

    def log_ratio(self, shift: Array, spread: Array, *coordinates: Array) -> Array:
        """log(p/q), without cancellation, for the q whose mean is less by `shift` and whose variance by `spread`."""
        total: Any = 0.0
        for k, x in enumerate(coordinates):
            y, own, other = x - self.mean[k], self.variance[k], self.variance[k] - spread[k]
            total = (
                total
                + (y**2 * spread[k] / own + shift[k] * (2 * y + shift[k])) / (2 * other)
                - np.log1p(spread[k] / other) / 2
            )
        return total


@dataclass(frozen=True, eq=False)
class Boxed:
    """A user's density, or a stationary law."""

    law: Any

    def log_density(self, *coordinates: Array) -> Array:
        """Not normalised, for a user's density."""
        if isinstance(self.law, sde.Density):
            with np.errstate(divide="ignore"):
                return np.log(self.law(*coordinates))
        return np.asarray(self.law.log_density(*coordinates))

    def extent(self, depth: float) -> Array:
        return np.array(self.law.box, dtype=float)

    @property
    def width(self) -> Array:
        return np.ptp(self.extent(0), axis=1) / 16


Known = Normal | Boxed


def known(law: Any, process: sde.Diffusion) -> Known:
    """An `sde.Gaussian`, an `sde.Density` or a stationary law, in the space of `process`."""
    if not isinstance(law, sde.Gaussian):
        return Boxed(law)
    law = law.resized(process.dimension)
    return Normal(law.mean, law.std**2, np.array(process.domain) if process.boundary == "periodic" else None)


def differences(first: sde.Gaussian, second: sde.Gaussian) -> tuple[Array, Array]:
    """The mean and the variance of `first` minus those of `second`."""
    return first.mean - second.mean, (first.std - second.std) * (first.std + second.std)


def normalised(logs: list[Array], weights: Array | float, log_ratio: Array | None) -> Array:
    """[p] or [p, q, gap], each law of mass 1, from log densities on a grid and from log(p/q) if that is known."""
    laws = [np.exp(values - values.max()) for values in logs]
    laws = [law / np.sum(law * weights) for law in laws]
    if len(laws) == 1:
        return np.array(laws)
    gap = laws[0] - laws[1]
    if log_ratio is not None and np.max(abs(gap)) < 1e-3 * np.max(laws[0]):
        near = np.broadcast_to(abs(log_ratio) < 1, gap.shape)
        raw = np.where(near, -laws[0] * np.expm1(-np.where(near, log_ratio, 0)), gap)
        excess = np.sum(raw * weights)
        gap = np.where(near, (raw - excess * laws[0]) / (1 - excess), gap)
    return np.array([*laws, gap])
