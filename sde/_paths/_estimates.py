"""From samples along paths to a curve whose bars cover the sampling error and the time-step bias."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._checks import positive_number
from .._curve import Curve
from .._errors import InputError
from .._progress import progress
from ._bars import Interval, Samples, guarded_interval, mean_interval, whole_line
from ._plan import PathError, Plan

Report = Callable[[float], object]

# The bias of a run, in units of what it changes by when its step is doubled, is -1 at weak order 1 and -2.41 at
# order 1/2, which a drift that jumps may have. The range leaves room for the next order too.
STEP_BIAS = (-0.5, 2.5)
HEAVY = "a few paths carry most of it, so the sample cannot bound its tail"


class Estimate(NamedTuple):
    value: float
    error: float
    scale: float
    doubt: str = ""


@dataclass(frozen=True)
class Accuracy:
    confidence: float = 0.999
    rtol: float = 0.5
    atol: float = 0.0

    def __post_init__(self) -> None:
        if not 0.5 <= positive_number(self.confidence, "confidence") < 1:
            raise InputError(f"confidence must be at least 0.5 and below 1, not {self.confidence!r}")
        for name, tolerance in (("rtol", self.rtol), ("atol", self.atol)):
            if tolerance != math.inf:
                positive_number(tolerance, name, or_zero=True)

    @property
    def risk(self) -> float:
        return 1 - self.confidence

    def curve(self, plan: Plan, estimates: Sequence[Estimate], label: str) -> Curve:
        """From one estimate a stop."""
        reason = ""
        for stop, (value, error, scale, doubt) in zip(plan.stops, estimates, strict=True):
            allowed = math.inf if math.inf in (self.rtol, self.atol) else self.atol + self.rtol * float(scale)
            if not reason and allowed < math.inf and (doubt or not error <= allowed):
                remedy = "use more paths" + ("" if plan.is_exact else " or a smaller dt")
                where = f"step {stop}" if plan.is_exact else f"t = {stop:g}"
                reason = f"at {where} it is {value:.3g} ± {error:.3g}: {doubt or remedy}"
        values, errors = np.array([estimate[:2] for estimate in estimates])[plan.places].T
        return Curve(plan.times, values, errors, not reason, label, reason)


def mean_estimate(
    samples: Samples, bias: Interval, risk: float, limits: Callable[[], tuple[float, float]] = whole_line
) -> Estimate:
    """`bias` holds what must be added to the mean of the samples to remove their time step."""
    mean, (low, high) = float(samples.mean()), guarded_interval(samples, risk, limits)
    error = Interval(low + min(bias.low, 0), high + max(bias.high, 0)).radius(mean)
    doubt = HEAVY if math.isinf(error) and len(samples) > 1 else ""
    return Estimate(mean, error, float(np.abs(samples).mean()), doubt)


def step_bias(fine: Samples, coarse: Samples | None, risk: float, *, of_coarse: bool = False) -> Interval:
    """From two runs driven by the same noise, the coarse one with twice the step."""
    if coarse is None:
        return Interval(0.0, 0.0)
    ends = [(factor + of_coarse) * end for factor in STEP_BIAS for end in mean_interval(fine - coarse, risk)]
    return Interval(min(ends), max(ends))


def at_two_steps[Reading](
    plan: Plan,
    readings: Callable[[Plan, bool, Report], Iterator[Reading]],
    estimate: Callable[[Reading, Reading | None], Estimate],
    description: str,
) -> list[Estimate]:
    """`estimate(fine, coarse)` at each stop. `readings(plan, coarse, report)` runs the paths. Chains run once."""
    if plan.is_exact:
        with progress(plan.work, description) as report:
            return [estimate(reading, None) for reading in readings(plan, False, report)]

    def attempt(plan: Plan) -> list[Estimate]:
        with progress(1.5 * plan.work, description) as report:
            return list(
                map(estimate, readings(plan, False, report), readings(plan.with_steps(0.5), True, report), strict=True)
            )

    try:
        return attempt(plan)
    except PathError:  # Perhaps only the doubled step, which nobody asked for, is unstable.
        return attempt(plan.with_steps(2))
