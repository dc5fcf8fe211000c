"""The divergence between path laws, which is a plain mean over paths."""

import math
from typing import NamedTuple

import numpy as np

from .._divergences import Divergence
from ._bars import Interval, Samples, guarded_interval, is_constant, mean_interval
from ._estimates import HEAVY, Estimate, step_bias
from ._pairs import Weights

_DRIFT_ROUND_OFF = 1e-13  # Of the gap between two drifts, in units of the noise, over a whole path.
LARGEST_WEIGHT = 2 * math.e  # Of a path under the mixture, with its special batch members weighted down.


class Terms(NamedTuple):
    """One term a path, in units of exp(`log_unit`), so that a high order does not overflow."""

    samples: Samples
    log_unit: float = 0.0

    @classmethod
    def from_logs(cls, logs: Samples) -> Terms:
        unit = max(float(logs.max()) - 200, 0.0)
        return cls(np.exp(logs - unit), unit)

    @classmethod
    def of_weights(cls, divergence: Divergence, weights: Weights) -> Terms:
        return cls.from_logs(divergence.log_integrand(*weights))

    @classmethod
    def of_energy(cls, divergence: Divergence, energy: Samples) -> Terms:
        """For paths on the side a = `divergence.power`, where the integral of P^a Q^(1-a) is E exp(a (a-1) energy/2).

        The noise has dropped out of this mean, so a bounded gap gives it no tail at all.
        """
        order = float(divergence.power or 0)
        if order == 1:
            return cls(energy / 2)
        exponent = order * (order - 1) * energy / 2
        with np.errstate(divide="ignore"):
            logs = np.maximum(exponent, 0) + np.log(-np.expm1(-np.abs(exponent)) / abs(order - 1))
        return cls.from_logs(logs - math.log(2) * (divergence.kind == "squared_hellinger"))


def largest_total(divergence: Divergence) -> float:
    """The integral of the integrand for laws that do not overlap."""
    return float(divergence.integrand(np.array([1.0, 0.0]), np.array([0.0, 1.0]), np.array([1.0, -1.0])).sum())


def total_interval(divergence: Divergence, terms: Samples, risk: float) -> Interval:
    """Terms that are all the same, and not 0, come from a constant gap and hide no tail."""
    if is_constant(terms) and terms[0] > 0:
        return mean_interval(terms, risk)
    return guarded_interval(terms, risk, lambda: (0.0, LARGEST_WEIGHT * largest_total(divergence)))


def finished(divergence: Divergence, total: float, interval: Interval, log_unit: float = 0.0) -> Estimate:
    """The divergence and its bar, from the integral of its integrand and an interval around that."""
    totals = np.clip([total, *interval], 0, largest_total(divergence))
    with np.errstate(divide="ignore"):
        value, low, high = map(float, divergence.finish_log(np.log(totals) + log_unit))
    round_off = 1e-12 * value + _DRIFT_ROUND_OFF ** (1 if divergence.power is None else 2)
    error = Interval(low, high).radius(value) + round_off if math.isfinite(value) else math.inf
    return Estimate(value, error, value, HEAVY if math.isinf(error) else "")


def path_estimate(divergence: Divergence, fine: Terms, coarse: Terms | None, risk: float) -> Estimate:
    low, high = total_interval(divergence, fine.samples, risk)
    mean = float(fine.samples.mean())
    if coarse is not None and max(fine.log_unit, coarse.log_unit) > 0:
        # On this scale a small change of the exponent is a large factor, so the bias is read off the result.
        estimate, other = (path_estimate(divergence, terms, None, risk) for terms in (fine, coarse))
        return estimate._replace(error=estimate.error + 3 * abs(estimate.value - other.value))
    bias = step_bias(fine.samples, coarse and coarse.samples, risk)
    return finished(divergence, mean, Interval(low + bias.low, high + bias.high), fine.log_unit)
