"""The states of sample paths, and means over them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import finite_array
from .._curve import Curve
from .._dataset import Dataset
from .._errors import InputError
from .._field import Field
from .._objective import Objective
from .._progress import progress
from .._space import Function
from ._bars import Interval, is_constant, whole_line
from ._dynamics import step_tape
from ._estimates import Accuracy, Estimate, mean_estimate, step_bias
from ._plan import Plan, check_size
from ._readings import Array, Reading, field_reading, loss_range, loss_reading, squared_gradient_reading, value_range

Limits = Callable[[], tuple[float, float]]


class Run:
    """`states[time, path, coordinate]` at the `times` asked for.

    Every mean is a curve whose `error` covers, at each time, the sampling error at `confidence` (0.999) and the
    time-step bias. The first mean of a diffusion measures that bias by a second, smaller run. The curve has
    converged if its errors are within `atol` (0) plus `rtol` (0.5) times the mean of the absolute value.
    """

    def __init__(self, plan: Plan, states: Array) -> None:
        self.process, self.times, self.states = plan.process, plan.times, states
        self._plan = plan

    def __repr__(self) -> str:
        return "Run(times={}, paths={}, dimension={})".format(*self.states.shape)

    def expect(self, function: Function, *, minus: Run | None = None, **accuracy: float) -> Curve:
        """The mean of a formula, or of a Python function of the coordinates.

        With `minus`, the mean under that run is subtracted path by path, so that noise which they share cancels.
        """
        field, label = self.process.field(function), f"E[{function if isinstance(function, str) else 'f'}]"
        limits = cache(lambda: _differences(self._field_range(field)) if minus else self._field_range(field))
        return self._curve(field_reading(field), limits, label, Accuracy(**accuracy), minus).warned()

    def expect_loss(self, loss: Objective, points: ArrayLike, weights: ArrayLike, **accuracy: float) -> Curve:
        """The mean of the sum of weight * loss(w; point). Test weights minus training weights give the gap."""
        rows, shares = Dataset(points).points, finite_array(weights, "weights")
        if shares.shape != (len(rows),):
            raise InputError(f"there are {shares.size} weights for {len(rows)} rows")

        @cache
        def limits() -> tuple[float, float]:
            ends = np.outer(shares[shares != 0], loss_range(loss, rows))
            return float(ends.min(axis=1).sum()), float(ends.max(axis=1).sum())

        return self._curve(loss_reading(loss, rows, shares), limits, "mean loss", Accuracy(**accuracy)).warned()

    def expect_squared_gradient(
        self, objective: Objective, data: Dataset, *, scatter: float = 0.0, weight_decay: float = 0.0, **accuracy: float
    ) -> Curve:
        """The mean of (1 - scatter) |mean gradient + weight_decay w|^2 + scatter * the mean of |gradient|^2 over data.

        A batch of b examples drawn with replacement has scatter 1/b.
        """
        reading = squared_gradient_reading(objective, data, scatter, weight_decay)
        return self._curve(reading, None, "squared gradient", Accuracy(**accuracy)).warned()

    def stability(self, other: Run, loss: Objective, points: ArrayLike, **accuracy: float) -> Curve:
        """The largest, over the points z, of |E loss(w; z) - E loss(w'; z)|, where w' follows the other run."""
        rows, wanted = Dataset(points).points, Accuracy(**accuracy)
        limits = cache(lambda: _differences(loss_range(loss, rows)))
        estimates = []
        for values, errors, _, _ in self._estimates(loss_reading(loss, rows), limits, wanted.risk / len(rows), other):
            largest, high = np.abs(values).max(), np.max(np.abs(values) + errors)
            estimates.append(
                Estimate(largest, Interval(np.max(np.abs(values) - errors), high).radius(largest), largest)
            )
        return wanted.curve(self._plan, estimates, "stability").warned()

    def _curve(
        self, reading: Reading, limits: Limits | None, label: str, accuracy: Accuracy, minus: Run | None = None
    ) -> Curve:
        columns = self._estimates(reading, limits, accuracy.risk, minus)
        return accuracy.curve(self._plan, [Estimate(*(entry for (entry,) in fields)) for fields in columns], label)

    def _estimates(self, reading: Reading, limits: Limits | None, risk: float, minus: Run | None) -> Iterator[Any]:
        """At each stop, the fields of `Estimate` with one entry an output. `limits` None is for a square."""
        plan = self._plan
        if minus and (minus.states.shape != self.states.shape or not np.array_equal(minus.times, self.times)):
            raise InputError("the two runs must have the same times, paths and dimension")

        def read(states: Callable[[Run], Array], time: float) -> Array:
            values = reading(states(self), time) - (reading(states(minus), time) if minus else 0.0)
            if not (finite := (np.abs(values) < 1e300).all(axis=0)).all():
                raise InputError(f"the function is undefined or overflows at {states(self)[np.argmin(finite), :8]}")
            return values

        for stop, index in enumerate(np.unique(plan.times, return_index=True)[1]):
            time = 0.0 if plan.is_exact else float(plan.stops[stop])
            outputs = read(lambda run: run.states[index], time)  # noqa: B023
            biases = [Interval(0.0, 0.0)] * len(outputs)
            if plan.stops[stop] and not plan.is_exact:
                fine, coarse = (read(lambda run: run._pair[level][stop], time) for level in (0, 1))  # noqa: B023
                biases = [step_bias(*pair, risk, of_coarse=True) for pair in zip(fine, coarse, strict=True)]
            at_a_point = not plan.stops[stop] and plan.paths > 1 and not np.ptp(self.states[index], axis=0).any()
            found = [
                mean_estimate(samples, bias, risk, _own_limits(samples, at_a_point, minus is not None, limits))
                for samples, bias in zip(outputs, biases, strict=True)
            ]
            yield zip(*found, strict=True)

    @cached_property
    def _pair(self) -> tuple[Array, Array]:
        """States at half the step and at the step, driven by the same noise. Their difference varies little."""
        plan = self._plan
        plan = replace(plan, paths=min(plan.paths, max(plan.paths // 4, 10_000)), seed=plan.child_seed(2))
        stops = np.arange(len(plan.stops))
        return states_at(plan.with_steps(2), stops), states_at(plan, stops, coarse=True)

    def _field_range(self, field: Field) -> tuple[float, float]:
        box = getattr(self.process, "domain", None) or [whole_line()] * field.dimension
        return value_range(field, box, float(self.times.max()))


def _differences(limits: tuple[float, float]) -> tuple[float, float]:
    return limits[0] - limits[1], limits[1] - limits[0]


def _own_limits(samples: Array, at_a_point: bool, coupled: bool, limits: Limits | None) -> Limits:
    """A point start, a constant gradient or a constant shift between runs has no tail for the paths to miss."""
    if at_a_point or (is_constant(samples) and (limits is None or (coupled and samples[0] != 0))):
        return lambda: (samples[0], samples[0])
    return limits or (lambda: (0.0, math.inf))


def states_at(plan: Plan, places: NDArray[Any], *, coarse: bool = False) -> Array:
    check_size(plan.paths, len(places) * plan.process.dimension)
    states = np.empty((len(places), plan.paths, plan.process.dimension))
    with progress(plan.work, "sample paths") as report:
        for stop, ensemble in enumerate(plan.walk(step_tape(plan.process, coarse=coarse), report)):
            states[places == stop] = ensemble.points()
    return states
