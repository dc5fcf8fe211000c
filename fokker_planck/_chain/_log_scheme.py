"""The scheme for values that live in the tails: direct quadrature of each step's Gaussian kernel, in logarithms.

Every term is positive, so the density is accurate in relative terms down to exp(-depth), however small that is.
Nodes must resolve the noise of one step, which makes it slower than the spline scheme.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import sde
from fokker_planck._axis import Array, Indices, outer
from fokker_planck._chain._lattice import Lattice, grid_points, hull
from fokker_planck._chain._laws import start_box, start_particles, start_scale
from fokker_planck._chain._moves import Dynamics
from fokker_planck._chain._quadrature import roots_along, rule
from fokker_planck._chain._screen import Screen
from fokker_planck._refinement import OutOfReach

MARGIN = 20.0  # terms are kept to this much beyond the depth
TOO_DEEP = "the value depends on tails too far out, for steps this small or this many, to be followed"


class LogFrames(NamedTuple):
    lattice: Lattice
    steps: Indices
    logs: Array  # [step, chain, node]


class _Cloud(NamedTuple):
    """Quadrature particles of one chain."""

    points: Array
    log_weights: Array
    drifts: Array  # [batch, axis, point]


@dataclass
class Budget:
    """The pairs of a particle and a node, about 4 ns each, that all the attempts at one value may still use."""

    left: float = 3e9


@dataclass
class LogScheme:
    """`density` is the number of nodes to the width of a step's integrand. `cover` is a box that must be included."""

    dynamics: Dynamics
    screen: Screen
    budget: Budget
    depth: float
    density: float
    finest: Callable[[Array], Array]
    cover: tuple[Array, ...] = ()

    def frames(self, wanted: Indices, report: Callable[[int], None]) -> Iterator[LogFrames]:
        sizes, noise, chains = self.dynamics.sizes, self.dynamics.noise, range(len(self.dynamics.chains))
        clouds, logs = map(list, zip(*(self._start(chain) for chain in chains), strict=True))
        k, asked = 0, set(wanted.tolist())
        while k < len(sizes):
            needed = self._landing(clouds, logs, k)
            room = np.ptp(needed, axis=1)[:, None] * [-0.1, 0.1] * (k > 0)
            least, stretch = noise[k : k + 2].min() * 0.85, self._stretch(clouds[0], logs[0], k + 1)
            spacing = np.minimum(1.35 * least / np.hypot(1, stretch), self.finest(needed)) / self.density
            lattice = Lattice.covering(hull(needed + room, *self.cover), spacing)
            rules = [self._rule(lattice, axis) for axis in range(len(spacing))]
            nodes, log_weights = [nodes for nodes, _ in rules], np.log(outer([weights for _, weights in rules])).ravel()
            uneven = not all(map(np.array_equal, nodes, lattice.nodes, strict=True))
            steps, kept, first = [], [], k
            while True:
                if k + 1 in asked and uneven:
                    kept.append([self._step(clouds[c], logs[c], c, k, lattice.nodes) for c in chains])
                logs = [self._step(clouds[c], logs[c], c, k, nodes) for c in chains]
                if k + 1 in asked:
                    steps.append(k + 1)
                    kept += [logs] * (len(steps) - len(kept))
                k += 1
                report(1)
                if k == len(sizes):
                    break
                if k == first + 1:
                    clouds = [self._cloud(c, grid_points(nodes), log_weights) for c in chains]
                needed, ahead = self._landing(clouds, logs, k), noise[k : k + 2]
                fits = np.all(needed[:, 0] >= lattice.box[:, 0]) and np.all(needed[:, 1] <= lattice.box[:, 1])
                if not fits or ahead.min() < least or k > 2 * first + 4 or len(kept) * lattice.size > 1e6:
                    break
            if steps:
                yield LogFrames(lattice, np.array(steps), np.array(kept))

    def _start(self, chain: int) -> tuple[_Cloud, Array]:
        initial, noise = self.dynamics.chains[chain].initial, self.dynamics.noise[0, chain]
        box, scale = start_box(initial, self.depth + MARGIN), start_scale(initial)
        spacing = (
            np.minimum(np.where(scale > 0, np.minimum(scale, noise), noise) / 1.5, self.finest(box)) / self.density
        )
        for _ in range(2):
            Lattice.covering(box, spacing)  # refuses too many nodes
            points, weights, logs = start_particles(
                initial, box, spacing, self.dynamics.kinks, self.screen.cuts(box, 3 * self.density)
            )
            cloud = self._cloud(chain, points, np.log(weights))
            spacing = spacing / max(self._stretch(cloud, logs, 0), 1)
        return cloud, logs

    def _cloud(self, chain: int, points: Array, log_weights: Array) -> _Cloud:
        stepper = self.dynamics.separately[chain]
        return _Cloud(np.ascontiguousarray(points), log_weights, stepper.listed(stepper.gradients(points)))

    def _rule(self, lattice: Lattice, axis: int) -> tuple[Array, Array]:
        """Panels end at the kinks that are square to this axis."""
        others = [b for b in range(len(lattice.shape)) if b != axis]
        kinks = [kink for kink in self.dynamics.kinks if all(kink.derivative(b).is_zero for b in others)]
        roots = roots_along(kinks, lattice.low[:axis, None], lattice.box, lattice.spacing[axis])
        if len(cuts := self.screen.cuts(lattice.box, 3 * self.density)):
            roots = np.hstack([roots, cuts[None]])
        nodes, weights = rule(lattice.low[axis], lattice.box[axis, 1], lattice.spacing[axis], roots)
        return nodes[weights > 0], weights[weights > 0]

    def _stretch(self, cloud: _Cloud, logs: Array, k: int) -> float:
        """The most by which step k stretches the space between neighbouring particles, kinks aside."""
        if k == len(self.dynamics.sizes) or len(logs) < 4:
            return 1.0
        along = np.diff(cloud.points[-1])
        slopes = abs(1 - self.dynamics.sizes[k].max() * np.diff(cloud.drifts[:, -1]) / along).max(axis=0)
        smooth = np.minimum(slopes[1:], slopes[:-1])
        # Particles that are much closer together than most lie in small panels, which see to their own needs.
        counted = (logs[1:-1] > logs.max() - self.depth) & np.isfinite(smooth) & (along[1:] > along.max() / 8)
        return float(np.max(smooth, where=counted, initial=1.0))

    def _landing(self, clouds: list[_Cloud], logs: list[Array], k: int) -> Array:
        """The box that step k fills down to the depth."""
        boxes = []
        for chain, (cloud, log) in enumerate(zip(clouds, logs, strict=True)):
            room = self.depth + log - log.max()
            centres = cloud.points[:, room > 0] - self.dynamics.sizes[k, chain] * cloud.drifts[:, :, room > 0]
            reach = self.dynamics.noise[k, chain] * np.sqrt(2 * room[room > 0])
            boxes.append(np.stack([(centres - reach).min(axis=(0, 2)), (centres + reach).max(axis=(0, 2))], axis=1))
        return hull(*boxes)

    def _step(self, cloud: _Cloud, logs: Array, chain: int, k: int, nodes: list[Array]) -> Array:
        size, noise = self.dynamics.sizes[k, chain], self.dynamics.noise[k, chain]
        reach = 1.5 * noise * np.sqrt(2 * self.depth)
        work = cloud.drifts[:, 0].size * np.prod([len(x) * min(reach / (x[-1] - x[0]), 1) for x in nodes])
        if work * (len(self.dynamics.sizes) - k) > self.budget.left or work > 4e8:
            raise OutOfReach(TOO_DEEP)
        self.budget.left -= work
        chances = self.dynamics.separately[chain].batches.log_probabilities[0]
        masses = (chances[:, None] + (logs + cloud.log_weights)).ravel()
        centres = np.concatenate(cloud.points - size * cloud.drifts, axis=1) / noise
        scaled = [x / noise for x in nodes]
        if len(nodes) == 1:
            centres, scaled = np.vstack([np.zeros_like(centres), centres]), [np.zeros(1), *scaled]
        sums = _log_sums(masses, centres, *scaled, masses.max() - self.depth - MARGIN)
        return sums.ravel() - len(nodes) * np.log(np.sqrt(2 * np.pi) * noise)


@sde.compiled()
def _log_sums(masses: Array, centres: Array, rows: Array, columns: Array, floor: float) -> Array:
    """ln of the sum over particles of exp(mass - |node - centre|^2 / 2), leaving out the terms under `floor`."""
    largest, sums = np.full((len(rows), len(columns)), floor), np.zeros((len(rows), len(columns)))
    for summing in (False, True):
        for particle, mass in enumerate(masses):
            if not mass > floor:
                continue
            x, y, reach = centres[0, particle], centres[1, particle], np.sqrt(2 * (mass - floor))
            first, last = np.searchsorted(columns, y - reach), np.searchsorted(columns, y + reach)
            for i in range(np.searchsorted(rows, x - reach), np.searchsorted(rows, x + reach)):
                head = mass - 0.5 * (rows[i] - x) ** 2
                for j in range(np.uint64(first), np.uint64(last)):
                    term = head - 0.5 * (columns[j] - y) ** 2
                    if not summing:
                        largest[i, j] = max(largest[i, j], term)
                    elif term > largest[i, j] - 37:
                        sums[i, j] += np.exp(term - largest[i, j])
    return largest + np.log(np.maximum(sums, 1.0))
