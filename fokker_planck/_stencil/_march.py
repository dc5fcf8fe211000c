"""One level: advance the laws through all the times, refitting the frame as they move, and read them on the way."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fokker_planck._axis import Array
from fokker_planck._job import Budget, Job
from fokker_planck._refinement import OutOfReach
from fokker_planck._snapshot import Snapshot
from fokker_planck._stencil._fitting import Fit, Limits, seeing_frame
from fokker_planck._stencil._frame import Frame
from fokker_planck._stencil._krylov import KrylovSteps
from fokker_planck._stencil._launch import launch
from fokker_planck._stencil._runge_kutta import RungeKuttaSteps

LEAST_GROWTH = 0.08
MOST_REFITS_IN_PLACE = 14
VALUES_AT_ONCE = 2**16  # in one snapshot, to stay in the cache
T = dict(r=3e3, e=0.1, k=0.1)


class March:
    def __init__(self, job: Job, accuracy: float, budget: Budget) -> None:
        self.job, self.accuracy, self.budget = job, accuracy, budget
        self.limits = Limits(roughness=max(T["r"] * accuracy, 1e-10), edge=max(T["e"] * accuracy, 1e-14))
        self.horizon = float(job.times[-1])
        self.growth = np.full((job.problem.dimension, 2), LEAST_GROWTH)
        self.t, frame, state = launch(job, accuracy, self.limits)
        self.leaked = 0.0
        self._settle(frame, state)

    def _settle(self, frame: Frame, state: Array) -> None:
        self.frame, self.fit = frame, Fit(frame, state, self.limits)
        self.state = _conserved(state, self.fit)
        self.stepper: KrylovSteps | RungeKuttaSteps
        if self.job.problem.autonomous:
            self.stepper = KrylovSteps(frame, T["k"] * self.accuracy, self.horizon)
        else:
            self.stepper = RungeKuttaSteps(frame, T["k"] * self.accuracy, self.job.diagnosis.turns(self.horizon))
        self.budget.spend(1e5 + 10 * self.state.size)

    def snapshots(self) -> Iterator[Snapshot]:
        times, refits = self.job.times, 0
        if times[0] == 0:
            yield self._snapshot(times[:1], self.state[None])
        while self.t < self.horizon:
            start = self.t
            end, states_at = self.stepper.step(start, self.state)
            self.budget.spend(self.stepper.evaluations * (self.state.size + 500))
            misfit = None
            for stop in start + (end - start) * np.array([1, 0.5, 0.2]):
                stop = end if misfit is None else stop
                state = states_at(np.array([stop]))[0]
                if not np.isfinite(state).all() or not stop > start:
                    raise OutOfReach("the high-order scheme is unstable on this problem")
                if (fit := self._judge(state, stop - start)).good:
                    due = times[(times > start) & (times <= stop)]
                    count = max(VALUES_AT_ONCE // self.frame.size, 1)
                    for first in range(0, len(due), count):
                        yield self._snapshot(due[first : first + count], states_at(due[first : first + count]))
                    self.job.advance((stop - start) / self.horizon)
                    self.t, self.state, self.fit = stop, _conserved(state, fit), fit
                    self.leaked += fit.leak
                    break
                misfit = misfit or fit
            refits = refits + 1 if self.t == start else 0
            if refits > MOST_REFITS_IN_PLACE:
                raise OutOfReach("the laws are too rough for the high-order scheme")
            if misfit is not None or (self.t < 0.9 * self.horizon and self.fit.wasteful()):
                self._refit(misfit, in_place=refits > 1)

    def _judge(self, state: Array, duration: float) -> Fit:
        """A slow leak is as bad as a crowded edge: over a long time it may be the way to another well."""
        fit = Fit(self.frame, state, self.limits)
        allowed = max(self.accuracy * duration / self.horizon, (self.accuracy - self.leaked) / 4, 1e-13)
        if fit.leak > allowed and fit.crowding.max() > 0:
            fit.crowding *= max(2 / fit.crowding.max(), 1)
        return fit

    def _refit(self, misfit: Fit | None, in_place: bool) -> None:
        box, spacing = (self.frame.box, self.frame.spacing) if in_place else self.fit.tightened()
        if misfit is not None:
            # A side that is crowded time after time is being travelled towards, and grows faster.
            box, spacing = misfit.mended(box, spacing, self.growth * (1 + np.log10(np.maximum(misfit.crowding, 1)) / 2))
            self.growth = np.where(
                misfit.crowding > 1, np.minimum(1.6 * self.growth, 0.4), np.maximum(self.growth / 1.6, LEAST_GROWTH)
            )
        frame = seeing_frame(self.job, box, spacing, self.limits)
        if T.get("log"):
            print(
                f"  acc {self.accuracy:.0e} t {self.t:.4g}",
                frame.shape,
                frame.box.round(2).tolist(),
                misfit and (misfit.roughness.round(1), misfit.crowding.round(1).tolist()),
            )
        self._settle(frame, frame.adopt(self.frame, self.state))

    def _snapshot(self, times: Array, states: Array) -> Snapshot:
        frame, problem = self.frame, self.job.problem
        velocity = None
        if self.job.needs_velocity:
            velocity = self._laws(
                times, np.array([frame.velocity(t, state) for t, state in zip(times, states, strict=True)])
            )
        noisy = np.ascontiguousarray(states[:, -1 if problem.fixed is not None else 0])
        floor = frame.noise(noisy)
        floor += np.maximum(1e-16 * noisy.max(axis=1), -T.get("n", 0.1) * noisy.min(axis=1) * (problem.fixed is None))[
            :, None
        ]
        return self._laws(times, states, np.ascontiguousarray(frame.unpack(floor)), velocity)

    def _laws(
        self, times: Array, states: Array, floor: Array | None = None, velocity: Snapshot | None = None
    ) -> Snapshot:
        p, *rest = np.ascontiguousarray(self.frame.unpack(states).swapaxes(0, 1))
        q, gap = (p - rest[0], rest[0]) if rest else (p, np.zeros(p.shape))
        return Snapshot(self.frame.axes, times, p, q, gap, floor, velocity=velocity, shared=self.frame.shared)


def _conserved(state: Array, fit: Fit) -> Array:
    """With the masses put back to 1 and 0, so that a gap which dies away keeps its relative accuracy."""
    state[0] /= fit.masses[0]
    if len(state) > 1:
        state[1] -= fit.masses[1] * state[0]
    return state
