"""Finding a coarsest level that holds the laws and the integrands, resolves them, and balances space against time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from fokker_planck._axis import Array
from fokker_planck._features import Feature
from fokker_planck._job import Budget, Job, reserve
from fokker_planck._lattice._initial import is_point
from fokker_planck._lattice._level import Level, Plan
from fokker_planck._lattice._mesh import Mesh, subdivided
from fokker_planck._observables import lives_in_tails
from fokker_planck._refinement import OutOfReach
from fokker_planck._snapshot import Reading
from fokker_planck._starts import Normal

PILOT = 2  # the parts of a cell in a pilot run
CELLS = (20, 12, 8)  # along an axis at first, by dimension
MOST_ROUNDS = 60
LARGEST_SHARE = 0.2  # of a law on one node of a pilot
SENSITIVITY = 0.06  # of a pilot's values to halving its cells or its steps
LONGEST_SPLIT = 100  # diffusion times of a cell, for a step taken axis by axis
MOST_SPLIT_STEPS = 100


class Planner:
    def __init__(self, job: Job, budget: Budget) -> None:
        self.job, self.budget, problem = job, budget, job.problem
        self.dearest = budget.left / 50  # a pilot after which a finer plan would be too dear to refine
        self.negligible = 1e-4 * min(max(job.rtol, 1e-10), 1e-3)
        self.horizon = float(job.times[-1])
        first = float(job.times[job.times > 0][0]) if self.horizon else 0.0
        self.diffusion = min(1 / float(process.beta_at(t)) for process in problem.processes for t in (0.0, first))
        self.layer = np.sqrt(2 * self.diffusion * min(first, 1.0))  # how far a disturbance has spread by the first time
        extents = np.array([start.extent(-np.log(self.negligible)) for start in problem.starts])
        spread = 5 * np.sqrt(2 * self.diffusion * min(self.horizon, 0.3))
        self.box = np.stack([extents[:, :, 0].min(axis=0), extents[:, :, 1].max(axis=0)], axis=1)
        centres = self.box.mean(axis=1, keepdims=True)
        self.box = centres + np.hypot(self.box - centres, spread) * [-1, 1]
        for k, start in enumerate(problem.starts):
            if not isinstance(start, Normal):
                self.box = np.stack(
                    [np.minimum(self.box, extents[k] - spread)[:, 0], np.maximum(self.box, extents[k] + spread)[:, 1]],
                    axis=1,
                )
        self.box = (
            problem.walls.copy() if problem.periodic else np.clip(self.box, problem.walls[:, :1], problem.walls[:, 1:])
        )
        self.sizes = np.ptp(self.box, axis=1) / CELLS[problem.dimension - 1]
        self.halvings = np.zeros(problem.dimension, int)  # of all the cells, graded ones included
        self.settled = False  # once the box has been fitted to an integrand, it does not shrink to the laws
        self.crowded: list[Feature] = []
        self.haste, self.deep, self.first = 1, False, first

    def plan(self) -> Plan:
        meshes = tuple(self._mesh(k) for k in range(len(self.box)))
        moments, unsplit = self._moments(), self.job.problem.periodic
        if len(meshes) > 1 and not unsplit:
            # One axis at a time is wrong for a step in which the law would move round a corner.
            longest = LONGEST_SPLIT * float(np.min(self.sizes / 8) ** 2) / self.diffusion
            unsplit = len(meshes) == 2 and self.horizon > MOST_SPLIT_STEPS * longest
            if unsplit and self.job.problem.autonomous:
                # Each length of step costs an elimination, and a long implicit step needs no short ones before it.
                marks = np.union1d(0.0, self.job.times)
                moments = subdivided(marks, np.ceil(4 * np.diff(marks) / marks[1:]))
            if not unsplit:
                if self.horizon > 1e5 * longest:
                    raise OutOfReach("the horizon is too long for a grid in three dimensions")
                moments = subdivided(moments, np.ceil(np.diff(moments) / longest))
        if not self.job.problem.autonomous:
            return Plan(
                meshes,
                subdivided(moments, int(np.sqrt(self.haste))),
                int(np.sqrt(self.haste)),
                self.deep and not unsplit,
                unsplit,
            )
        return Plan(meshes, moments, self.haste, self.deep and not unsplit, unsplit)

    def _mesh(self, k: int) -> Mesh:
        problem, diagnosis = self.job.problem, self.job.diagnosis
        reserve(np.prod(np.ptp(self.box, axis=1) / self.sizes * 2.0**self.halvings), 100)
        breaks = diagnosis.breaks(k, *self.box[k])
        layers = [*breaks, *problem.walls[k][np.isfinite(problem.walls[k])]] if self.horizon else []
        features = [Feature(k, x, x, 2 * self.layer) for x in layers if 2 * self.layer < self.sizes[k]]
        features += [f for f in [*diagnosis.features(self.box, self.horizon, steps=True), *self.crowded] if f.axis == k]
        for start in problem.starts:
            if isinstance(start, Normal) and is_point(start)[k]:
                breaks = np.append(breaks, start.centre[k])
                features.append(
                    Feature(k, start.centre[k] - 2 * self.layer, start.centre[k] + 2 * self.layer, self.layer)
                )
            elif start.width[k] < self.sizes[k] / 1.5:
                low, high = start.extent(5)[k]
                turns = (
                    [0.0]
                    if not problem.periodic
                    else np.ptp(self.box[k]) * (np.arange(-1, 2) - (low - self.box[k, 0]) // np.ptp(self.box[k]))
                )
                features += [Feature(k, low + turn, high + turn, 1.5 * start.width[k]) for turn in turns]
        mesh = Mesh.build(self.box[k], problem.walls[k], problem.periodic, breaks, self.sizes[k], features)
        return replace(mesh, edges=subdivided(mesh.edges, 2 ** int(self.halvings[k])))

    def _moments(self) -> Array:
        """Steps that grow with the time since the start, or since the last abrupt change."""
        if not self.horizon:
            return np.zeros(1)
        turns = self.job.diagnosis.turns(self.horizon)
        marks = np.unique(np.concatenate([[0.0], self.job.times, turns]))
        shortest = min(self.first, 1.0) / 4
        doublings = np.arange(np.ceil(np.log2(self.horizon / shortest)))
        wanted = shortest * 2.0**doublings
        either_side = np.searchsorted(marks, wanted)[:, None] + np.arange(-1, 1)
        nearest = np.min(
            abs(wanted[:, None] - marks.take(either_side, mode="clip")),
            axis=1,
        )
        marks = np.union1d(marks, wanted[nearest > 0.2 * wanted])
        return subdivided(marks, np.ceil(np.diff(marks) / np.maximum(marks[1:] / 4, shortest) - 1e-9))

    def run(self, parts: int, pace: int, budget: Budget, plan: Plan | None = None) -> Level:
        """One level, done again with deep masses if a value turns out to depend on ones that underflow."""
        plan = plan or self.plan()
        plan = replace(plan, deep=self.deep and not plan.unsplit)
        level = Level(self.job, plan, parts, pace, budget)
        if not (self.deep or plan.unsplit) and any(
            map(self._underflows, self.job.observables, level.readings, strict=True)
        ):
            self.deep = True
            return self.run(parts, pace, budget, plan)
        return level

    def _underflows(self, observable: object, reading: Reading) -> bool:
        lost = not np.isfinite(reading.values).all() or reading.noisy
        return bool(lost and lives_in_tails(observable))

    def widen(self, meshes: Sequence[Mesh], readings: Sequence[Reading], escape: Array | float = 0.0) -> bool:
        """Grow each open side that the laws or an integrand have reached."""
        outskirts = reduce(np.maximum, [reading.outskirts for reading in readings], np.zeros(self.box.shape))
        reached = np.maximum(escape, outskirts / 10)
        grow = (reached > self.negligible) & np.array([mesh.open for mesh in meshes])
        walls = self.job.problem.walls
        self.box = np.clip(
            self.box + grow * np.where(reached > 1e-2, 0.5, 0.2) * np.ptp(self.box, axis=1)[:, None] * [-1, 1],
            walls[:, :1],
            walls[:, 1:],
        )
        # A law that has spread far needs no finer cells than one that has not; the pilots will say if it does.
        spread = (np.ptp(self.box, axis=1) > 60 * self.sizes) & (not readings)
        self.settled |= bool(readings)
        self.sizes = np.where(spread, 2 * self.sizes, self.sizes)
        return bool(grow.any())

    def settle(self) -> Plan:
        """Improve the plan until the pilots find no fault with it, or they have used up their budget."""
        plan = self.plan()
        try:
            for _ in range(MOST_ROUNDS):
                pilot = self.run(PILOT, PILOT, self.budget, self.plan())
                plan = pilot.plan
                if pilot.work > self.dearest:
                    break
                if self._resolve(pilot) | self._narrow(pilot) | self.widen(plan.meshes, [], pilot.escape):
                    continue
                # Unresolved tails give an integrand that rises for ever, so they are balanced before they are followed.
                if not (self._balance(pilot) or self.widen(plan.meshes, pilot.readings)):
                    break
        except OutOfReach:
            pass
        return plan

    def _narrow(self, pilot: Level) -> bool:
        """Draw in an axis that is far longer than the laws ever need."""
        narrowed = False
        for k, (axis, visited) in enumerate(zip(pilot.axes, pilot.visited, strict=True)):
            held = np.flatnonzero(visited > 1e-4 * self.negligible)
            ends = axis.nodes[[max(held[0] - 2, 0), min(held[-1] + 2, len(visited) - 1)]]
            if not (self.settled or axis.periodic) and np.ptp(ends) < 0.4 * np.ptp(self.box[k]):
                self.box[k], narrowed = ends, True
                self.sizes[k] = min(self.sizes[k], np.ptp(ends) / CELLS[len(self.box) - 1])
        return narrowed

    def _resolve(self, pilot: Level) -> bool:
        """Halve the cells that hold too much of a law. Such a law looks converged, since it sits on one node."""
        before = len(self.crowded)
        for k, (axis, peaks) in enumerate(zip(pilot.axes, pilot.peaks, strict=True)):
            at_an_open_end = np.zeros(len(peaks), bool)
            at_an_open_end[[0, 1, -2, -1]] = np.repeat(pilot.plan.meshes[k].open, 2)
            for node in np.flatnonzero((peaks > LARGEST_SHARE) & ~at_an_open_end):
                x, size = axis.nodes[node], PILOT * axis.weights[node] * 2.0 ** self.halvings[k]
                self.crowded.append(Feature(k, x - size, x + size, size / (4 if peaks[node] > 0.7 else 2)))
        return len(self.crowded) > before

    def _balance(self, pilot: Level) -> bool:
        finer, slower = (
            self._change(pilot, self.run(*parts, self.budget, pilot.plan))
            for parts in ((2 * PILOT, PILOT), (PILOT, 2 * PILOT))
        )
        self.halvings += finer > max(SENSITIVITY, slower / 4)
        self.haste *= 4 if slower > max(SENSITIVITY, finer / 4) or slower > max(3 * finer, 30 * self.job.rtol) else 1
        return max(finer, slower) > SENSITIVITY

    def _change(self, first: Level, second: Level) -> float:
        with np.errstate(all="ignore"):
            changes = [
                abs(a.values - b.values) / (b.scale + self.job.atol / max(self.job.rtol, 1e-10))
                for a, b in zip(first.readings, second.readings, strict=True)
            ]
        return float(max(np.max(change, where=np.isfinite(change), initial=0) for change in changes))
