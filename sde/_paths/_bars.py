"""Confidence intervals for the mean of independent samples that may be skewed, rare or heavy-tailed."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import stdtrit

HEAVY_TAIL = 0.7  # Above this Pareto shape no sample of a practical size estimates a mean.
_ROUND_OFF = 1e-13

Samples = NDArray[np.float64]


class Interval(NamedTuple):
    low: float
    high: float

    def radius(self, value: float) -> float:
        return max(value - self.low, self.high - value)


def whole_line() -> tuple[float, float]:
    return -math.inf, math.inf


def mean_interval(samples: Samples, risk: float) -> Interval:
    """Student's interval, widened on each side by Bernstein's term for the farthest sample there.

    The second term is what covers skewed samples and rare events, for which the normal approximation is too narrow.
    """
    size = len(samples)
    if size < 2:
        return Interval(*whole_line())
    lowest, highest = float(samples.min()), float(samples.max())
    mean = min(max(float(samples.mean()), lowest), highest)
    unit = max(highest - lowest, 1e-300)  # Squares of very large or very small samples stay in range.
    deviations = (samples - mean) / unit
    deviation = unit * math.sqrt(np.einsum("i,i", deviations, deviations) / (size - 1))
    radius = -float(stdtrit(size - 1, risk / 2)) * deviation / math.sqrt(size) + _ROUND_OFF * abs(mean)
    unseen = math.log(2 / risk) / size
    return Interval(mean - radius - unseen * (mean - lowest), mean + radius + unseen * (highest - mean))


def guarded_interval(samples: Samples, risk: float, limits: Callable[[], tuple[float, float]] = whole_line) -> Interval:
    """`mean_interval`, except where the samples say nothing of their tail: it is heavy, or they are all equal.

    Only the `limits` of the quantity then bound what the unseen paths add, and the interval may be infinite.
    """
    low, high = mean_interval(samples, risk)
    constant = is_constant(samples, 1e-15)
    deviations = samples - np.median(samples[:1001])
    open_below, open_above = constant or is_heavy(-deviations), constant or is_heavy(deviations)
    if open_below or open_above:
        least, most = limits()
        mean, unseen = float(samples.mean()), math.log(2 / risk) / len(samples)
        low -= unseen * max(mean - least, 0.0) if open_below else 0.0
        high += unseen * max(most - mean, 0.0) if open_above else 0.0
    return Interval(low, high)


def is_constant(samples: Samples, rtol: float = 1e-10) -> bool:
    return bool(np.ptp(samples) <= rtol * abs(samples[0]))


def is_heavy(excesses: Samples) -> bool:
    """Whether Hill's estimate of the Pareto shape of the upper tail is too large, at two depths of the tail."""
    size = len(excesses)
    depth = min(size // 10, int(3 * math.sqrt(size)))
    top = np.sort(np.partition(excesses, size - depth - 1)[size - depth - 1 :])
    top = np.log(top[top > 0])
    if len(top) < 2 or math.exp(top[-1]) < -excesses.min():  # Then the other side sets the interval.
        return False
    deep, shallow = (float(np.mean(tail[1:] - tail[0])) for tail in (top, top[-max(depth // 8, 10) :]))
    return deep > HEAVY_TAIL * (1 + 16 / depth) and shallow > HEAVY_TAIL  # A small sample needs stronger evidence.
