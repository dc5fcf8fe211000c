"""The generator of an autonomous diffusion, by Lobatto elements on a tensor mesh that grows and refines by levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

import sde
from fokker_planck._axis import Array, Axis, mesh, outer
from fokker_planck._equilibrium._boxes import NEAR, Boxes, ranges, where_drift_vanishes
from fokker_planck._error_models import Geometric
from fokker_planck._features import narrow_features
from fokker_planck._quadrature import find_roots, lobatto
from fokker_planck._refinement import OutOfReach
from fokker_planck._sampling import sample

NO_REST = "there is no stationary law: the drift does not hold the process; add a confining term, or walls with domain="

_DEGREE = {1: 14, 2: 10, 3: 7}
_FIRST_ELEMENTS = {1: 12, 2: 3, 3: 2}
_GROWTH = {1: 1.6, 2: 1.4, 3: 1.25}
_MOST_NODES = {1: 40_000, 2: 130_000, 3: 55_000}


@dataclass(frozen=True)
class Flux:
    """One axis's share of the weak form, at points where each element has its own copy of its end nodes."""

    value: Any
    slope: Any
    weights: Array
    drift: Array


@dataclass(frozen=True)
class Elements:
    axes: tuple[Axis, ...]
    mass: Array
    fluxes: list[Flux]

    def generator(self, beta: float) -> Any:
        """A, for which the density obeys mass * dp/dt = -A p, with no flux through the outer faces."""
        diagonal = sparse.diags_array
        return sum(
            f.slope.T @ diagonal(f.weights) @ (f.slope / beta - diagonal(f.drift) @ f.value) for f in self.fluxes
        )

    def witten(self, beta: float) -> Any:
        """B, for which B'B is the generator of a gradient drift acting on p / sqrt(stationary density)."""
        diagonal = sparse.diags_array
        rows = [
            diagonal(np.sqrt(f.weights / beta)) @ (f.slope - diagonal(beta * f.drift / 2) @ f.value)
            for f in self.fluxes
        ]
        return sparse.vstack(rows) @ diagonal(self.mass**-0.5)


def error_model(process: sde.Diffusion) -> Geometric:
    """Three dimensions seldom have room for a third level."""
    return Geometric(gain=10.0, safety=4.0, needs=3 if process.dimension < 3 else 2)


def factorised(matrix: Any) -> Any:
    """The pattern is symmetric, and an ordering that knows so fills in several times less."""
    return splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.01, options={"SymmetricMode": True})


class Mesher:
    """Meshes that resolve every zero of the drift, and reach out to where the law has fallen by exp(-depth)."""

    def __init__(self, process: sde.Diffusion, depth: float, modes: int = 1, factorise: bool = True) -> None:
        assert process.beta is not None
        self._process, self._beta, self._depth = process, process.beta, depth
        self._most = _MOST_NODES[process.dimension] * (1 if factorise or process.dimension < 3 else 5)
        self._fewest = max(_FIRST_ELEMENTS[process.dimension], modes ** (1 / process.dimension))  # elements on an axis
        self._zeros = where_drift_vanishes(process.drift, process.beta, process.domain)
        if process.domain:
            return
        if not len(self._zeros) or self._zeros.at_infinity(NEAR).any():
            raise sde.InputError(NO_REST)
        self._rays, self._rise = self._climb()

    def _climb(self) -> tuple[Array, Array]:
        """Rays [axis, ray, radius] from the outermost zeros, and the work done against the drift along them."""
        dimension, centres = self._process.dimension, self._zeros.centres
        fan = np.random.default_rng(0).normal(size=(dimension, 24 * (dimension - 1)))
        fan = np.hstack([np.eye(dimension), -np.eye(dimension), fan / np.linalg.norm(fan, axis=0)])
        origins = centres[np.union1d(centres.argmin(axis=0), centres.argmax(axis=0))].T
        heading, origins = np.tile(fan, origins.shape[1])[:, :, None], np.repeat(origins, fan.shape[1], axis=1)
        radii = np.geomspace(1e-2 * self._zeros.widths.min(), 1e5 * (1 + self._zeros.widths.max()), 800)
        rays = origins[:, :, None] + heading * radii
        with np.errstate(all="ignore"):
            against = -sum(f(*rays) * u for f, u in zip(self._process.drift, heading, strict=True))
            work = np.cumsum(self._beta * np.nan_to_num(against, posinf=1e200, neginf=-1e200) * np.gradient(radii), 1)
        rise = work - np.minimum.accumulate(work, axis=1)
        held = rise[:, -1] > 10
        if held.mean() <= 0.5:
            raise sde.InputError(NO_REST)
        return rays[:, held], rise[held]

    def _box(self, level: int) -> Array:
        if self._process.domain:
            return np.array(self._process.domain)
        # Late levels double the box, for the edge of a continuous spectrum, which is approached like 1 / width^2.
        depth = self._depth * 1.15**level * (2 ** max(level - 2, 0) if self._process.dimension == 1 else 1)
        inside = self._rays[:, self._rise < depth]
        return (self._zeros + Boxes(inside.T, inside.T)).hull

    def _edges(self, axis: int, box: Array, level: int) -> Array:
        dimension, (low, high) = self._process.dimension, box[axis]
        drift = self._process.drift
        spots = [(f.low, f.high, 3 * f.width) for f in narrow_features(drift, box, (0.0, 0.0)) if f.axis == axis]
        zeros = self._zeros
        if len(zeros):
            # The width of the law at a zero, from the largest slope of the drift across its box.
            slope = np.diff(ranges(self._process.drift[axis], zeros, True), axis=0)[0] / (3 * zeros.widths[:, axis])
            width = 1 / np.sqrt(self._beta * np.maximum(slope, 1e-100))
            spots += list(zip(zeros.lows[:, axis], zeros.highs[:, axis], (2 + dimension) * width, strict=True))
        first, last, sizes = np.unique([*spots, (low, high, (high - low) / self._fewest)], axis=0).T
        # March across, with steps that may grow in proportion to the distance from each spot.
        marks = [low]
        while marks[-1] < high and len(marks) < 20_000:
            distance = np.maximum(np.maximum(first - marks[-1], marks[-1] - last), 0)
            marks.append(marks[-1] + np.maximum(sizes, 0.7 * distance).min() / 4)
        breaks = np.union1d([low, high], _kinks_across(drift, axis, box))
        position = np.interp(breaks, marks, np.arange(len(marks)) / 4) * _GROWTH[dimension] ** level
        pieces = [
            np.linspace(a, b, max(int(np.ceil(b - a - 0.2)), 1) + 1)[1:-1] / _GROWTH[dimension] ** level
            for a, b in pairwise(position)
        ]
        return np.union1d(breaks, np.interp(np.concatenate(pieces), np.arange(len(marks)) / 4, marks))

    def elements(self, level: int) -> Elements:
        process, box = self._process, self._box(level)
        dimension, periodic = process.dimension, process.boundary == "periodic"
        # The degree changes too, so that no two levels share an element and its error.
        degree = _DEGREE[dimension] + level % 2
        edges = [self._edges(axis, box, level) for axis in range(dimension)]
        if np.prod([(len(ends) - 1.0) * degree + 1 for ends in edges]) > self._most:
            raise OutOfReach(f"a finer mesh would have more than {self._most} nodes")
        lines = [_line(ends, degree, periodic, walled=bool(process.domain)) for ends in edges]
        axes, fluxes = tuple(line[0] for line in lines), []
        for own, (_, points, weights, value, slope) in enumerate(lines):

            def across(part: Any, others: list[Any], own: int = own) -> list[Any]:
                return [*others[:own], part, *others[own + 1 :]]

            identities = [sparse.eye_array(len(axis.nodes)) for axis in axes]
            value, slope = (reduce(sparse.kron, across(part, identities)).tocsr() for part in (value, slope))
            drift = sample(process.drift[own], "the drift", 0.0, *mesh(across(points, [a.nodes for a in axes])))
            fluxes.append(Flux(value, slope, outer(across(weights, [a.weights for a in axes])).ravel(), drift.ravel()))
        return Elements(axes, outer([axis.weights for axis in axes]).ravel(), fluxes)


def _line(edges: Array, degree: int, periodic: bool, walled: bool) -> tuple[Axis, Array, Array, Any, Any]:
    nodes, weights, slope = lobatto(degree)
    half, count = np.diff(edges)[:, None] / 2, len(edges) - 1
    size = count * degree + (not periodic)
    owner = (degree * np.arange(count)[:, None] + np.arange(degree + 1)).ravel() % size
    value = sparse.csr_array((np.ones(len(owner)), (np.arange(len(owner)), owner)))
    shared = np.append(edges[:-1, None] + half * (1 + nodes[:-1]), edges[-1])[:size]
    rim = (0.0, 0.0) if walled else (0.05 * np.ptp(edges),) * 2
    axis = Axis(shared, value.T @ (half * weights).ravel(), edges, degree + 1, periodic=periodic, rim=rim)
    # An element sees a kink at its end from its own side.
    inset = np.maximum(1e-12, 8 * np.spacing(abs(edges).max()) / half)
    points = (edges[:-1, None] + half * (1 + nodes * (1 - inset * (abs(nodes) == 1)))).ravel()
    return axis, points, (half * weights).ravel(), value, sparse.kron(sparse.diags_array(1 / half[:, 0]), slope) @ value


def _kinks_across(fields: Sequence[sde.Field], axis: int, box: Array) -> Array:
    """Where the kinks that depend on this coordinate alone cross its axis."""
    x, found = np.linspace(box[axis, 0], box[axis, 1], 4002)[1:-1], [np.empty(0)]
    for kink in (kink for field in fields for kink in field.kinks()):
        if all(kink.derivative(other).is_zero for other in range(len(box)) if other != axis):

            def along(points: Array, kink: sde.Field = kink) -> Array:
                return kink(*[points] * len(box))

            if len(crossed := np.flatnonzero(np.diff(along(x) > 0))):
                found.append(find_roots(along, x[crossed], x[crossed + 1]))
    roots = np.sort(np.concatenate(found))
    return roots[np.diff(roots, prepend=-np.inf) > 1e-10 * np.ptp(box[axis])]
