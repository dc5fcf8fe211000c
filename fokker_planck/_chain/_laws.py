"""The two forms of a law between steps: the start, and splines on a lattice. Both yield quadrature particles."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

import sde
from fokker_planck._axis import Array, Indices
from fokker_planck._chain._lattice import Lattice, hull
from fokker_planck._chain._quadrature import NO_CUTS, quadrature
from fokker_planck._chain._ripple import occupied, roughness, sizes_of

Initial = sde.Gaussian | sde.Density


class Particles(NamedTuple):
    """The law at `points` is `values`, read at `cells` of a lattice of that `shape` unless `cells` is empty."""

    points: Array
    weights: Array
    values: Array
    cells: Array
    shape: Indices


def start_box(initial: Initial, depth: float) -> Array:
    """Where the density of the start is over exp(-depth) of its peak."""
    if isinstance(initial, sde.Density):
        return np.array(initial.box, float)
    return initial.mean[:, None] + np.sqrt(2 * depth) * initial.std[:, None] * [-1, 1]


def start_scale(initial: Initial) -> Array:
    """The length on each axis over which the density of the start changes."""
    if isinstance(initial, sde.Density):
        return np.ptp(np.array(initial.box, float), axis=1) / 24
    return initial.std


def start_particles(
    initial: Initial, box: Array, spacing: Array, kinks: Sequence[sde.Field], cuts: Array, shifted: bool = False
) -> tuple[Array, Array, Array]:
    """Points, their weights, and the logarithm of the density there (over the axes on which it has one)."""
    cuts = cuts[(box[0, 0] < cuts) & (cuts < box[0, 1])]
    if isinstance(initial, sde.Density):
        points, weights = quadrature(box, spacing, [*kinks, *initial.field.kinks()], shifted, walls=True, cuts=cuts)
        density = initial(*points)
        if not density.any():
            raise sde.InputError("the initial density is zero wherever it was sampled; give it a box that fits it")
        return points, weights, np.log(density / (density @ weights))
    points, weights = quadrature(box, spacing, kinks, shifted, cuts=cuts)
    return points, weights, _log_normal(initial, points)


def _log_normal(law: sde.Gaussian, points: Array) -> Array:
    mean, std, spread = law.mean, law.std, law.std > 0
    z = (points[spread] - mean[spread, None]) / std[spread, None]
    return -0.5 * (z * z).sum(axis=0) - np.log(np.sqrt(2 * np.pi) * std[spread]).sum()


@dataclass(frozen=True, eq=False)
class Start:
    """Each of the `initials` enters the channels with the weights in its row of `shares`."""

    initials: Sequence[Initial]
    shares: Array
    depth: float

    @cached_property
    def box(self) -> Array:
        return hull(*(start_box(initial, self.depth) for initial in self.initials))

    @cached_property
    def scale(self) -> Array:
        return np.stack([start_scale(initial) for initial in self.initials]).min(axis=0)

    def particles(
        self, density: float = 1, kinks: Sequence[sde.Field] = (), cuts: Array = NO_CUTS, shifted: bool = False
    ) -> Particles:
        parts = [
            start_particles(
                initial,
                start_box(initial, self.depth),
                start_scale(initial) / (2 * density),
                kinks,
                cuts,
                shifted,
            )
            for initial in self.initials
        ]
        values = np.hstack([row[:, None] * np.exp(part[2]) for row, part in zip(self.shares, parts, strict=True)])
        points, weights = (np.concatenate([part[k] for part in parts], axis=-1) for k in (0, 1))
        return Particles(np.ascontiguousarray(points), weights, values, np.empty((0, 0)), np.empty(0, np.int64))

    def held(self, floor: float, least_gap: float) -> Array:
        """The points at which a channel has over `floor` times its mean value."""
        particles = self.particles()
        values = abs(particles.values)
        floors = sizes_of(values, least_gap) * floor / values.shape[1]
        return particles.points[:, np.any(values > floors[:, None], axis=0)]

    @property
    def is_smooth(self) -> bool:
        return bool(self.scale.all()) and all(isinstance(initial, sde.Gaussian) for initial in self.initials)

    def on(self, lattice: Lattice) -> SplineLaw:
        densities = [
            np.exp(_log_normal(start, lattice.points)) for start in self.initials if isinstance(start, sde.Gaussian)
        ]
        return SplineLaw(lattice, self.shares.T @ densities)

    @property
    def spacing(self) -> Array:
        """Of the particles at density 1."""
        return self.scale / 2


@dataclass(frozen=True, eq=False)
class SplineLaw:
    lattice: Lattice
    values: Array  # [channel, node]

    @property
    def box(self) -> Array:
        return self.lattice.box

    @property
    def spacing(self) -> Array:
        return self.lattice.spacing

    is_smooth = True

    def held(self, floor: float, least_gap: float) -> Array:
        floors = sizes_of(self.values, least_gap) * floor / self.lattice.size
        return self.lattice.points[:, occupied(self.values, self.lattice.shape, floors)]

    def roughness(self, least_gap: float) -> Array:
        return roughness(self.values, self.lattice.shape, sizes_of(self.values, least_gap))

    def on(self, lattice: Lattice) -> SplineLaw:
        return SplineLaw(lattice, self.lattice.interpolate(self.values, lattice.points))

    def particles(
        self, density: float = 1, kinks: Sequence[sde.Field] = (), cuts: Array = NO_CUTS, shifted: bool = False
    ) -> Particles:
        lattice = self.lattice
        if density == 1 and not (kinks or len(cuts) or shifted):
            weights = np.full(lattice.size, lattice.volume)
            return Particles(lattice.points, weights, self.values, np.empty((0, 0)), lattice.shape)
        points, weights = quadrature(lattice.box, lattice.spacing / density, kinks, shifted, cuts=cuts)
        return Particles(points, weights, self.values, lattice.cells(points), lattice.shape)
