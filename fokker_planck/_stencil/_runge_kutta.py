"""Time steps for a generator that depends on time, by SciPy's Runge-Kutta method of order 8."""

from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy.integrate import DOP853

from fokker_planck._axis import Array
from fokker_planck._refinement import OutOfReach
from fokker_planck._stencil._frame import Frame


class RungeKuttaSteps:
    evaluations = 15

    def __init__(self, frame: Frame, tolerance: float, marks: Array) -> None:
        """No step crosses one of the `marks`, the last of which is the horizon."""
        self.frame, self.tolerance, self.marks = frame, max(0.01 * tolerance, 3e-14), marks
        self.duration: float | None = None

    def step(self, t: float, state: Array, until: float) -> tuple[float, Callable[[Array], Array]]:
        frame = self.frame
        bound = min(float(self.marks[np.searchsorted(self.marks, t, side="right")]), until)
        inside = np.nextafter(t, bound) + 1e-14 * (bound - t), np.nextafter(bound, t) - 1e-14 * (bound - t)

        def velocity(s: float, flat: Array) -> Array:
            return frame.velocity(min(max(s, inside[0]), inside[1]), flat.reshape(state.shape)).ravel()

        duration = min(self.duration or 0.1 * frame.spacing.min() ** 2 / frame.problem.diffusion(t)[0], bound - t)
        # A gap that starts from zero is measured against what it is about to become.
        sizes = np.maximum(abs(state), duration * abs(frame.velocity(t + duration / 2, state))).max(axis=1) + 1e-140
        atol = np.repeat(self.tolerance * sizes, frame.size)
        solver: Any = DOP853(velocity, t, state.ravel(), bound, rtol=3e-14, atol=atol, first_step=duration)
        with np.errstate(over="ignore", invalid="ignore"):
            if solver.step():
                raise OutOfReach("the drift changes too abruptly in time")
        self.duration = solver.h_abs if solver.t < bound else max(solver.h_abs, self.duration or 0)
        dense: list[Any] = []

        def states_at(times: Array) -> Array:
            if len(times) == 1 and times[0] == solver.t:
                return solver.y.reshape(1, *state.shape).copy()
            dense[:] = dense or [solver.dense_output()]
            return np.ascontiguousarray(dense[0](times).T).reshape(-1, *state.shape)

        return solver.t, states_at
