"""Sample paths, and means over them."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._curve import Curve
from .._errors import ConvergenceWarning, InputError
from .._field import Field
from .._progress import progress
from .._space import Function
from ._bars import Interval, Samples
from ._dynamics import Process, drift_of, step_tape
from ._estimates import Accuracy, Estimate, mean_estimate, step_bias
from ._fields import value_of
from ._machine import Ensemble, Operand, Tape
from ._plan import Plan, check_size

Array = NDArray[np.float64]


def simulate(
    process: Process, times: ArrayLike, paths: int = 10_000, dt: float | None = None, seed: int | None = 0
) -> "Run":
    """Paths of a diffusion by the Euler-Maruyama scheme, or of an SGLD chain, whose times are step numbers.

    No step is longer than `dt`, which by default is a thousandth of the horizon and at most 0.01. The paths depend
    on `seed` and not on the number of threads. One that explodes, or meets an undefined drift, raises ValueError.
    """
    plan = Plan.of(process, times, paths, dt, seed)
    run = Run(plan, _states(plan, plan.places))
    if not plan.is_exact and plan.work:
        _warn_if_unstable(plan, run.states[np.argmax(plan.times)])
    return run


class Run:
    """`states[time, path, coordinate]` at the `times` asked for."""

    def __init__(self, plan: Plan, states: Array) -> None:
        self.process, self.times, self.states = plan.process, plan.times, states
        self._plan = plan

    def __repr__(self) -> str:
        return "Run(times={}, paths={}, dimension={})".format(*self.states.shape)

    def expect(self, function: Function, *, confidence: float = 0.999, rtol: float = 0.5, atol: float = 0.0) -> Curve:
        """The mean over the paths of a formula, or of a Python function of the coordinates.

        At each time, `error` covers the sampling error at `confidence` and the time-step bias. The first call on a
        diffusion measures that bias by a second, smaller run. `rtol` refers to the mean of the absolute value.
        """
        accuracy, field, plan = Accuracy(confidence, rtol, atol), self.process.field(function), self._plan
        estimates = []
        for stop, index in enumerate(np.unique(plan.times, return_index=True)[1]):
            samples, bias = self._values(field, self.states[index], stop), Interval(0.0, 0.0)
            moved = plan.counts[: stop + 1].any()
            if moved and not plan.is_exact:
                fine, coarse = (self._values(field, states[stop], stop) for states in self._pair)
                bias = step_bias(fine, coarse, accuracy.risk, of_coarse=True)
            if not moved and plan.paths > 1 and (self.states[index] == self.states[index, 0]).all():
                estimates.append(Estimate(samples[0], 1e-14 * abs(samples[0]), abs(samples[0])))  # A point start.
            else:
                estimates.append(mean_estimate(samples, bias, accuracy.risk, self._limits(field, stop)))
        return accuracy.curve(plan, estimates, f"E[{function if isinstance(function, str) else 'f'}]").warned()

    @cached_property
    def _pair(self) -> tuple[Array, Array]:
        """States at half the step and at the step, driven by the same noise. Their difference varies little."""
        plan = self._plan
        plan = replace(plan, paths=min(plan.paths, max(plan.paths // 4, 10_000)), seed=plan.child_seed(2))
        stops = np.arange(len(plan.stops))
        return _states(plan.with_steps(2), stops), _states(plan, stops, coarse=True)

    def _time(self, stop: int) -> float:
        return 0.0 if self._plan.is_exact else float(self._plan.stops[stop])

    def _values(self, field: Field, points: Array, stop: int) -> Samples:
        if sum(term.values.size for term in field.terms) > 100:  # A mean over data, where NumPy is ten times slower.
            (values,) = _evaluate(lambda tape: [value_of(tape, field)], points, self._time(stop))
        else:
            values = field(*points.T, t=self._time(stop))
        if not (finite := np.abs(values) < 1e300).all():
            raise InputError(f"the function is undefined or overflows at {points[np.argmin(finite)].tolist()[:8]}")
        return values

    def _limits(self, field: Field, stop: int) -> Callable[[], tuple[float, float]]:
        def limits() -> tuple[float, float]:
            from .._intervals import enclose

            if not field.is_formula:
                return -math.inf, math.inf
            box = np.array(getattr(self.process, "domain", None) or [(-math.inf, math.inf)] * field.dimension)
            low, high = enclose(field, box[None, :, 0], box[None, :, 1], t=(self._time(stop),) * 2)
            return float(low[0]), float(high[0])

        return limits


def _states(plan: Plan, places: NDArray[Any], *, coarse: bool = False) -> Array:
    check_size(plan.paths, len(places) * plan.process.dimension)
    states = np.empty((len(places), plan.paths, plan.process.dimension))
    with progress(plan.work, "sample paths") as report:
        for stop, ensemble in enumerate(plan.walk(step_tape(plan.process, coarse=coarse), report)):
            states[places == stop] = ensemble.points()
    return states


def _evaluate(write: Callable[[Tape], Sequence[Operand]], points: Array, time: float) -> Array:
    """[output, point], of what `write` computes from the coordinates."""
    tape = Tape(points.shape[1])
    outputs = [tape.copy(value, out=tape.kept()) for value in write(tape)]
    ensemble = Ensemble(tape, points, np.random.SeedSequence(0))
    ensemble.advance({"time": np.array([time])}, lambda work: None)
    return np.array([ensemble.read(output) for output in outputs])


def _warn_if_unstable(plan: Plan, points: Array) -> None:
    """A step that overshoots by more each time can leave paths that are nonsense but still finite."""
    last = plan.steps(len(plan.stops) - 1, plan.counts[-1:] - 1)
    time, size, noise = (float(last[name][0]) for name in ("time", "size", "noise"))
    point = points[[np.argmax(np.abs(points)) // points.shape[1]]]
    with np.errstate(all="ignore"):
        shift = size * _evaluate(lambda tape: drift_of(tape, plan.process), point, time).T
        if not np.sum(shift**2) > 100 * noise**2:
            return
        ahead = np.clip(point + shift, -1e99, 1e99)
        if np.sum(shift * size * _evaluate(lambda tape: drift_of(tape, plan.process), ahead, time).T) < -np.sum(
            shift**2
        ):
            message = (
                f"dt = {size:g} is unstable for this drift: steps overshoot, and a path is at {point[0].tolist()[:8]}"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
