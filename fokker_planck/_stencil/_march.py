"""One level: advance the laws through all the times, refitting the frame as they move, and read them on the way."""

from collections.abc import Callable, Sequence

import numpy as np

from fokker_planck._axis import Array
from fokker_planck._job import Budget, Job
from fokker_planck._refinement import OutOfReach
from fokker_planck._snapshot import Reading
from fokker_planck._stencil._fitting import Fit, Limits, seeing_frame
from fokker_planck._stencil._frame import Frame
from fokker_planck._stencil._krylov import KrylovSteps
from fokker_planck._stencil._launch import launch
from fokker_planck._stencil._recorder import Recorder
from fokker_planck._stencil._runge_kutta import RungeKuttaSteps
from fokker_planck._stencil._schedule import Stage, hull

LEAST_GROWTH = (0.12, 0.13, 0.06)  # of the length of an axis, by dimension: nodes are dearer in more
MOST_REFITS_IN_PLACE = 14
APART = 1.98  # twice the total variation beyond which a ratio of the densities is noise
LAP = 20  # steps between forecasts of the work to come


class March:
    """With a `route` it takes those frames, and departs from them only where they fail.

    Without one it finds its own, and notes in `stages` what it needed.
    """

    def __init__(self, job: Job, limits: Limits, budget: Budget, route: Sequence[Stage] = ()) -> None:
        self.job, self.limits, self.budget, self.route = job, limits, budget, list(route)
        self.horizon, self.recorder = float(job.times[-1]), Recorder(job)
        self.growth = np.full((job.problem.dimension, 2), LEAST_GROWTH[job.problem.dimension - 1])
        self.t, frame, state, fit = launch(job, limits, route[0] if route else None)
        # A point start begins earlier on each level, and finds its own way to the start of the route.
        self.exploring = not route or self.t < route[0].start
        self.route = self.route[not self.exploring :]  # the stages still to come
        self.leaked, self.stages, self.patience = 0.0, list[Stage](), 1
        self.lap = (self.t, budget.left, 0)  # the time and the budget some steps ago, and how many
        self._settle(frame, state, fit)

    def _settle(self, frame: Frame, state: Array, fit: Fit) -> None:
        self.frame, self.fit, self.state = frame, fit, _conserved(state, fit)
        self.settled_at, self.steps, self.reached = self.t, 0, fit.occupied
        self.stepper: KrylovSteps | RungeKuttaSteps
        if self.job.problem.autonomous:
            self.stepper = KrylovSteps(frame, self.limits.accuracy / (self.horizon or 1.0))
        else:
            self.stepper = RungeKuttaSteps(frame, self.limits.accuracy, self.job.diagnosis.turns(self.horizon))
        self.budget.spend(1e5 + 10 * self.state.size)

    def readings(self) -> list[Reading]:
        if self.job.times[0] == 0:
            self.recorder.record(self.frame, 0.0, lambda times: self.state[None].copy())
        refits = 0
        while self.t < self.horizon:
            start = self.t
            until = self.route[0].start if self.route else self.horizon
            misfit = self._accept(*self.stepper.step(start, self.state, until))
            self._pay()
            if self.job.only_ratios and len(self.state) > 1 and abs(self.state[1]).sum() * self.frame.volume > APART:
                raise OutOfReach("each law lies in the tail of the other")
            refits = refits + 1 if self.t == start else 0
            if refits > MOST_REFITS_IN_PLACE:
                raise OutOfReach("the laws are too rough for the high-order scheme")
            if misfit is not None:
                if not refits:
                    misfit.blame_edges(self.fit)
                self._mend(misfit, tighten=refits < 2 and self.exploring)
            elif self.route and self.t == until:
                stage, self.exploring = self.route.pop(0), False
                self._move(hull(stage.box, self.fit.occupied[0]), stage.spacing)
            elif self.exploring and self.steps >= self.patience and self.t < 0.9 * self.horizon and self.fit.wasteful():
                self.patience *= 2  # or a trickle into another well would be cut off time after time
                self._move(*self.fit.tightened())
        self._note_stage()
        # Levels can agree better than their time steps and their edges warrant.
        return [r.doubting(self.limits.accuracy * r.scale, "") for r in self.recorder.readings()]

    def _accept(self, end: float, states_at: Callable[[Array], Array]) -> Fit | None:
        """Move on as far as the frame still fits. If that is short of `end`, return what went wrong there."""
        misfit, start, leak = None, self.t, 20 * self.limits.accuracy
        for stop in (end, start + 0.5 * (end - start), start + 0.2 * (end - start)):
            state = states_at(np.array([stop]))[0]
            allowed = max(leak * (stop - start) / self.horizon, (leak - self.leaked) / 2, 1e-13)
            fit = Fit(self.frame, state, self.limits, allowed)
            if fit.strain == np.inf or not stop > start:
                raise OutOfReach("the high-order scheme is unstable on this problem")
            if fit.good:
                self.recorder.record(self.frame, stop, states_at)
                self.job.advance((stop - start) / self.horizon)
                self.t, self.state, self.fit, self.leaked = stop, _conserved(state, fit), fit, self.leaked + fit.leak
                self.reached = hull(self.reached, fit.occupied)
                break
            misfit = misfit or fit
        return misfit

    def _pay(self) -> None:
        self.budget.spend(self.stepper.evaluations * (self.state.size + 500))
        (t, left, steps), self.steps = self.lap, self.steps + 1
        self.lap = (t, left, steps + 1) if steps < LAP else (self.t, self.budget.left, 0)
        steady = steps == LAP and self.t < 3 * t  # steps that have stopped growing tell what the rest will cost
        if steady and (left - self.budget.left) * (self.horizon - self.t) > 3 * (self.t - t) * self.budget.left:
            raise OutOfReach(self.budget.excuse)

    def _mend(self, misfit: Fit, tighten: bool) -> None:
        box, spacing = self.fit.tightened(misfit) if tighten else (self.frame.box, self.frame.spacing)
        box, spacing = misfit.mended(box, spacing, self.growth * (1 + np.log10(np.maximum(misfit.crowding, 1)) / 2))
        # A side that is crowded time after time is being travelled towards, and grows faster.
        least = LEAST_GROWTH[self.frame.dimension - 1]
        self.growth = np.where(
            misfit.crowding > 1, np.minimum(1.6 * self.growth, 0.4), np.maximum(self.growth / 1.6, least)
        )
        self._move(box, spacing)

    def _move(self, box: Array, spacing: Array) -> None:
        self._note_stage()
        frame = seeing_frame(self.job, box, spacing, self.limits)
        state = frame.adopt(self.frame, self.state)
        fit = Fit(frame, state, self.limits)
        self.leaked += fit.leak
        self._settle(frame, state, fit)

    def _note_stage(self) -> None:
        if self.exploring and (self.t > self.settled_at or not self.horizon):
            drift, diffusion, _ = self.frame.coefficients(self.t)
            inside = (
                slice(*nodes.searchsorted(ends)) for nodes, ends in zip(self.frame.nodes, self.reached[1], strict=True)
            )
            speed = abs(self.frame.unpack(drift[0])[(..., *inside)]).reshape(len(drift[0]), -1).max(axis=1, initial=0)
            box, decade = self.reached
            self.stages.append(Stage(self.settled_at, self.t, self.frame.spacing, box, decade, speed, diffusion[0]))


def _conserved(state: Array, fit: Fit) -> Array:
    """With the masses put back to 1 and 0, so that a gap which dies away keeps its relative accuracy."""
    state[0] /= fit.masses[0]
    if len(state) > 1:
        state[1] -= fit.masses[1] * state[0]
    return state
