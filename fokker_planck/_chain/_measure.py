"""Observables of one or two chains: by the spline scheme, and by the log scheme for those that live in the tails."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

import sde
from fokker_planck._axis import Array, Indices
from fokker_planck._chain._depth import SHALLOW, depth_seen, hidden_depth
from fokker_planck._chain._gaussian_scheme import GaussianScheme, gaussian_laws
from fokker_planck._chain._laws import Start
from fokker_planck._chain._log_readings import log_snapshots, read_logs
from fokker_planck._chain._log_scheme import TOO_DEEP, Budget, LogScheme
from fokker_planck._chain._moves import Dynamics
from fokker_planck._chain._readings import read_frames
from fokker_planck._chain._references import Reference, reference_for
from fokker_planck._chain._runaway import EXPLODES
from fokker_planck._chain._screen import Screen
from fokker_planck._chain._spline_scheme import SplineScheme
from fokker_planck._error_models import Geometric
from fokker_planck._observables import DensityAt, Observable, Readable
from fokker_planck._refinement import Estimate, OutOfReach, refine
from fokker_planck._snapshot import Reading

GAIN = 12.0  # in accuracy, from one level of the spline scheme to the next


def measure_chain(
    p: sde.SGLD, q: Any, steps: Indices, observables: Sequence[Observable], *, rtol: float, atol: float
) -> list[Estimate]:
    """One estimate an observable, at increasing `steps` from 1. `q` is None, a chain, or a fixed law."""
    readable = cast("Sequence[Readable]", observables)  # rates and integrals have been refused
    with np.errstate(all="ignore"), sde.progress(3 * steps[-1], "Following the chain") as report:
        problem = _Problem.of(p, q, steps, rtol, atol, report)
        estimates = problem.by_splines(readable)
        hidden = [hidden_depth(problem.dynamics, observable) for observable in readable]
        again = [k for k, e in enumerate(estimates) if (e.reason or hidden[k]) and not e.reason.startswith(EXPLODES)]
        if not again:
            return estimates
        due = np.any([estimates[k].unmet(rtol, atol) | bool(hidden[k]) for k in again], axis=0)
        tails = _Problem.of(p, q, steps[due], rtol, atol, report)
        retried = tails.by_logs([readable[k] for k in again], max(SHALLOW, *hidden))
    for k, second in zip(again, retried, strict=True):
        first = estimates[k].at(due)
        if hidden[k] and (problem.dynamics.coupled or not second.reason):
            first = replace(first, error=np.full(due.sum(), np.inf), reason=TOO_DEEP)
        estimates[k] = estimates[k].updated(due, first.or_else(second, rtol, atol), fresh=True)
    return estimates


@dataclass
class _Problem:
    dynamics: Dynamics
    reference: Reference | None
    steps: Indices
    rtol: float
    atol: float
    report: Callable[[int], None]

    @classmethod
    def of(
        cls, p: sde.SGLD, q: Any, steps: Indices, rtol: float, atol: float, report: Callable[[int], None]
    ) -> _Problem:
        reference = reference_for(p, q, steps[-1])
        return cls(Dynamics(p, q if reference is None else None, steps[-1]), reference, steps, rtol, atol, report)

    def by_splines(self, observables: Sequence[Readable]) -> list[Estimate]:
        coupled, initials = self.dynamics.coupled, [chain.initial for chain in self.dynamics.chains]
        if initials[0] == initials[-1]:
            start = Start(initials[:1], np.array([[1.0, float(not coupled)][: len(initials)]]), 40.0)
        else:
            start = Start(initials, np.array([[1.0, -float(coupled)], [0.0, 1.0]]), 40.0)

        # In one dimension the time goes to Python, so threads would gain nothing.
        cancel = threading.Event() if self.dynamics.dimension > 1 else None

        def report(steps: int) -> None:
            if cancel and cancel.is_set():
                raise OutOfReach("it was interrupted")
            self.report(steps)

        def solve(level: int) -> list[Reading]:
            accuracy = np.clip(self.rtol / 250, 2e-13, 3e-6) / GAIN**level
            if accuracy < 5e-15:
                raise OutOfReach("the tolerance is below the round-off of double precision")
            scheme = SplineScheme(self.dynamics, start, accuracy)
            parts = [
                read_frames(frames, observables, self.dynamics, self.reference, accuracy)
                for frames in scheme.frames(self.steps, report)
            ]
            return [Reading.joined(column) for column in zip(*parts, strict=True)]

        return self._refined(solve, observables, Geometric(gain=GAIN, safety=1, needs=2), levels=5, cancel=cancel)

    def by_logs(self, observables: Sequence[Readable], depth: float) -> list[Estimate]:
        cover = () if self.reference is None else (self.reference.box(self.steps),)

        laws, screen, budget = gaussian_laws(self.dynamics), Screen(self.dynamics), Budget()

        def finest(box: Array) -> Array:
            return np.minimum(screen.finest(box), self.reference.scale(self.steps) if self.reference else np.inf)

        def solve(level: int) -> list[Reading]:
            nonlocal depth
            while True:
                if (self.dynamics.dimension > 2 and laws is None) or depth > 1e9:
                    raise OutOfReach(TOO_DEEP)
                parts, seen = [], 0.0
                settings = depth + 3 * level, 1.35**level, finest, cover
                scheme = (
                    GaussianScheme(laws[0], laws[1], *settings)
                    if laws
                    else LogScheme(self.dynamics, screen, budget, *settings)
                )
                for frames in scheme.frames(self.steps, self.report):
                    for snapshot in log_snapshots(
                        frames, observables, self.reference, depth, scheme.density, min(self.rtol, 1e-4) / 100
                    ):
                        parts.append([read_logs(observable, snapshot) for observable in observables])
                        seen = max(seen, *(depth_seen(observable, snapshot).max() for observable in observables))
                if seen <= scheme.depth:
                    break
                depth = 1.05 * seen if level and seen < scheme.depth + 5 else max(1.05 * seen, 2.5 * depth)
            readings = [Reading.joined(column) for column in zip(*parts, strict=True)]
            relative = min(self.rtol / 30, 1e-7) + (self.reference.error if self.reference else 0)
            return [reading.doubting(relative * reading.scale, reading.cause) for reading in readings]

        return self._refined(solve, observables, Geometric(gain=100, needs=2), levels=6)

    def _refined(
        self, solve: Callable[[int], list[Reading]], observables: Sequence[Readable], model: Geometric, **options: Any
    ) -> list[Estimate]:
        try:
            return refine(np.errstate(all="ignore")(solve), model, rtol=self.rtol, atol=self.atol, **options)
        except OutOfReach as stop:
            shapes = [
                (len(self.steps), len(o.points)) if isinstance(o, DensityAt) else (len(self.steps),)
                for o in observables
            ]
            return [Estimate.unknown(shape, str(stop)) for shape in shapes]
