"""One solve on the lattice, with every cell and every time step of the plan cut into equal parts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fokker_planck._axis import Array, Indices, outer
from fokker_planck._job import Budget, Job, reserve
from fokker_planck._lattice._initial import initial_masses
from fokker_planck._lattice._kernels import EMPTY, RUNG, advance
from fokker_planck._lattice._mesh import Mesh
from fokker_planck._lattice._rates import flow, jump_rates
from fokker_planck._lattice._unsplit import Unsplit
from fokker_planck._snapshot import NOTHING, Reading, Snapshot

WORK_AT_ONCE = 3e7  # node steps in one call of the kernel, which Ctrl-C cannot interrupt
VALUES_AT_ONCE = 2**17


@dataclass(frozen=True, eq=False)
class Plan:
    """The coarsest level: between each two of the `moments`, which include the times asked for, `steps` equal steps."""

    meshes: tuple[Mesh, ...]
    moments: Array
    steps: int
    deep: bool  # carry p and q with exponents of their own, since they underflow
    unsplit: bool  # solve for all the axes at once


class Level:
    """Cells are cut into `parts` and time steps into `pace` squared, so that the error is a series in 1/parts^2."""

    def __init__(self, job: Job, plan: Plan, parts: int, pace: int, budget: Budget) -> None:
        self.job, self.plan, self.pace, self.budget = job, plan, pace, budget
        self.shape = tuple(parts * (len(mesh.edges) - 1) + (not mesh.periodic) for mesh in plan.meshes)
        self.size = float(np.prod(self.shape, dtype=float))
        reserve(self.size, 40 + 15 * len(self.shape) + 150 * plan.unsplit)
        budget.spend(self.work)
        self.axes = tuple(mesh.axis(parts) for mesh in plan.meshes)
        self.weights = outer([axis.weights for axis in self.axes])
        self.shared: dict[Any, Any] = {}
        self.escape = np.zeros((len(self.axes), 2))  # about the chance of having reached each end
        self.peaks = [np.zeros(n) for n in self.shape]  # the largest share of a law on each node at the times asked for
        self.visited = [np.zeros(n) for n in self.shape]  # and at any time
        with np.errstate(over="ignore", invalid="ignore"):
            self.readings = [Reading.joined(parts) for parts in zip(*map(job.read, self._snapshots()), strict=True)]

    @property
    def work(self) -> float:
        steps = (len(self.plan.moments) - 1) * self.plan.steps * self.pace**2
        each = (
            (60 if len(self.shape) > 1 else 20) * (self.size + 200)
            if self.plan.unsplit
            else self.size * len(self.shape)
        )
        return steps * each * (3 if self.plan.deep else 1)

    def _snapshots(self) -> Iterator[Snapshot]:
        masses, logs = initial_masses(self.job.problem, self.axes)
        masses, logs = masses.reshape(len(masses), -1), logs.reshape(len(logs), -1)[: 2 * self.plan.deep]
        powers = np.minimum(np.floor(logs / np.log(RUNG)), EMPTY)
        deep = np.stack([np.exp(np.where(powers < EMPTY, logs - powers * np.log(RUNG), 0)), powers], axis=1)
        if self.job.times[0] == 0:
            yield self._snapshot(self.job.times[:1], masses[None], deep[None])
        rates, unsplit, shape = None, None, np.array(self.shape)
        for starts, ends, counts in self._batches():
            first = rates is None
            if rates is None or not self.job.problem.autonomous:
                rates = jump_rates(self.job.problem, self.axes, (starts[0] + ends[-1]) / 2)
                unsplit = Unsplit(rates) if self.plan.unsplit else None
            if first:
                self._watch(masses[None], np.zeros(1), np.zeros(1, bool), rates)
            out, deep_out = np.empty((len(ends), *masses.shape)), np.empty((len(ends), *deep.shape))
            if unsplit is not None:
                unsplit.advance(masses, (ends - starts) / counts, counts, out)
            else:
                advance(
                    masses,
                    deep,
                    rates.reshape(*rates.shape[:3], -1),
                    shape,
                    (ends - starts) / counts,
                    counts,
                    out,
                    deep_out,
                )
            due = np.isin(ends, self.job.times, assume_unique=True)
            self._watch(out, ends - starts, due, rates)
            self.budget.spend(0)
            self.job.advance((ends[-1] - starts[0]) / self.plan.moments[-1])
            if due.any():
                yield self._snapshot(ends[due], out[due], deep_out[due])

    def _batches(self) -> Iterator[tuple[Array, Array, Indices]]:
        """The starts, the ends and the numbers of steps of a few intervals. A drift that varies is frozen on each."""
        moments, autonomous = self.plan.moments, self.job.problem.autonomous
        steps = self.plan.steps * self.pace**2
        each = self.work / (len(moments) - 1)
        pieces = min(int(each // WORK_AT_ONCE) + 1, steps) if autonomous else self.pace
        counts = np.diff(np.arange(pieces + 1) * steps // pieces)
        cuts = moments[:-1, None] + np.diff(moments)[:, None] * (np.cumsum(counts) - counts) / steps
        cuts, counts = np.append(cuts, moments[-1]), np.tile(counts, len(moments) - 1)
        batch = max(int(min(WORK_AT_ONCE / each, VALUES_AT_ONCE / self.size)), 1) if autonomous else 1
        for first in range(0, len(counts), batch):
            yield cuts[:-1][first : first + batch], cuts[1:][first : first + batch], counts[first : first + batch]

    def _watch(self, masses: Array, durations: Array, due: Any, rates: Array) -> None:
        shares = abs(masses.reshape(*masses.shape[:2], *self.shape))
        for k, mesh in enumerate(self.plan.meshes):
            others = tuple(axis + 2 for axis in range(len(self.shape)) if axis != k)
            marginal = shares.sum(axis=others) if others else shares
            totals = marginal.sum(axis=2, keepdims=True)
            marginal = (marginal / np.where(totals > 1e20 * NOTHING, totals, np.inf)).max(axis=1)
            self.peaks[k] = np.maximum(self.peaks[k], marginal[due].max(axis=0, initial=0))
            self.visited[k] = np.maximum(self.visited[k], marginal.max(axis=0))
            for side in np.flatnonzero(mesh.open):
                # Jumps into the last node that would have carried on, were the lattice longer.
                outward = rates[k, 1 - side, :2].take(-2 if side else 1, axis=k + 1).max()
                self.escape[k, side] += (
                    np.minimum(durations * outward, 1e200) @ marginal[:, -side] + marginal[-1, -side]
                )

    def _snapshot(self, times: Array, masses: Array, deep: Array) -> Snapshot:
        masses = masses.reshape(*masses.shape[:2], *self.shape)
        logs = velocity = None
        if self.plan.deep:
            logs = (np.log(deep[:, :, 0]) + deep[:, :, 1] * np.log(RUNG)).reshape(
                *deep.shape[:2], *self.shape
            ) - np.log(self.weights)
        if self.job.needs_velocity:
            changes = np.array(
                [flow(jump_rates(self.job.problem, self.axes, t), now) for t, now in zip(times, masses, strict=True)]
            )
            relative = None if logs is None else changes[:, :2] / np.maximum(masses[:, :2], NOTHING)
            velocity = Snapshot(self.axes, times, *_laws(changes / self.weights), logs=_pair(relative))
        p, q, gap = _laws(masses / self.weights)
        # The evolved gap is accurate beside the larger law, and the plain difference beside the smaller.
        gap = np.where(abs(gap) > 0.1 * q, p - q, np.where(abs(gap) > NOTHING, gap, 0.0))
        return Snapshot(
            self.axes,
            times,
            p,
            q,
            gap,
            None if self.plan.deep else np.array(NOTHING),
            _pair(logs),
            velocity,
            shared=self.shared,
        )


def _laws(arrays: Array) -> tuple[Array, Array, Array]:
    if arrays.shape[1] == 1:
        return arrays[:, 0], arrays[:, 0], np.zeros(arrays[:, 0].shape)
    return arrays[:, 0], arrays[:, 1], arrays[:, 2]


def _pair(arrays: Array | None) -> tuple[Array, Array] | None:
    return None if arrays is None else (arrays[:, 0], arrays[:, -1])
