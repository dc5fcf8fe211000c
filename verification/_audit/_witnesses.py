"""Counterexamples that no scenario file can express, by closed forms and quadrature.

Each function returns the two sides of a printed statement and then those of its correction, on one instance.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf, expit, ndtr

from verification._within_step._mixture import Array, Mixture, drift_gap, integrate

ROUND_OFF = 1e-11  # relative; covers a few special functions and sums of 1e4 terms


@dataclass(frozen=True)
class Sides:
    """Both sides of an inequality at the values `at` of the parameter `axis`."""

    axis: str
    at: ArrayLike
    measured: ArrayLike
    bound: ArrayLike
    measured_error: Array | float = 0.0
    bound_error: Array | float = 0.0
    statement: str = ""  # if the sides are not those of the claim's own statement


def rare_set() -> tuple[Sides, Sides]:
    """Theorem 4. The posterior sits on a set of prior mass exp(-K), where the loss is sqrt(K) z, and n = KL = M = K."""
    sizes = np.array([10, 100, 10_000])
    log_inverse_delta = (sizes + 1) * math.log(2)
    # The left side is the largest error that has probability above delta: all z equal -1, with probability 2 delta.
    error = np.sqrt(sizes)
    printed = np.sqrt((sizes + log_inverse_delta + np.log(np.log(sizes))) / sizes)
    corrected = np.sqrt(sizes) * np.sqrt(8 / 3 * (sizes + math.log(2) + log_inverse_delta) / sizes)
    radius = "abs(err) <= s * sqrt(8 * (KL + log(2 / delta)) / (3 * n))"
    return Sides("K", sizes, error, printed), Sides("K", sizes, error, corrected, statement=radius)


def separated_laws() -> tuple[Sides, Sides]:
    """(51). One step of size ln 2 with beta = L = 1, from point masses at 0 and at 4 ln 2."""
    sizes = np.array([100, 1000])
    step = math.log(2)

    def law(n: int, start: float, gradient: float) -> Mixture:
        drifts = np.array([[0.0], [gradient]])
        return Mixture(np.array([1 - 1 / n, 1 / n]), start - step * drifts, drifts, 2 * step)

    coarse, fine = (
        np.array([integrate(drift_gap, law(n, 0, -1), law(n, 4 * step, 1), per_std) for n in sizes])
        for per_std in (2, 4)
    )
    error = np.abs(fine - coarse)
    return (
        Sides("n", sizes, fine, 4 * math.sqrt(2) / (sizes - 1) ** 2, error),
        Sides("n", sizes, fine, 6 * math.sqrt(2) / sizes**2, error),
    )


def orthogonal_points() -> tuple[Sides, Sides]:
    """Theorem 6 for the expected error itself: n = 1, K equally likely orthogonal points, one step of 0.01."""
    sizes = np.array([4, 5, 16])
    step = 0.01
    # Along z - zbar the iterate is normal, centred step/4 above the threshold if z was drawn, else as far below.
    std = np.sqrt(step * (sizes - 1) / sizes)
    error = (1 - 1 / sizes) * 2 * erf(step / 4 / (std * math.sqrt(2)))
    return Sides("K", sizes, error, math.sqrt(step / 8)), Sides("K", sizes, error, math.sqrt(step / 2))


_N = 10_000  # the sample size of the trap, and its number of unit steps


def _trapped(copies: Array) -> Array:
    """The chance that a coordinate ends above 5 when `copies` examples push it by 8. Leaving takes 95 noise units."""
    each_step = copies / _N * ndtr(3.0) + (1 - copies / _N) * ndtr(-5.0)
    return -np.expm1(_N * np.log1p(-each_step))


def trap_error() -> tuple[Sides, Sides]:
    """Theorem 8 with large later steps: 1e5 equally likely points, each pushing its own coordinate into a trap."""
    chance = 1e-5
    copies = np.arange(25.0)  # the binomial mass beyond is below 1e-49

    def binomial(trials: int) -> Array:
        return np.array([math.comb(trials, c) * chance**c * (1 - chance) ** (trials - c) for c in range(len(copies))])

    seen, fresh = binomial(_N - 1) @ _trapped(copies + 1), binomial(_N) @ _trapped(copies)
    # As printed, k0 = 1 is allowed. Corrected, no unit step is small enough, so k0 is the last step.
    printed, corrected = 2 / _N + 8 * math.sqrt(2) * math.sqrt(2 * _N) / _N, 2 * (_N + 1) / _N
    error = 2 * (seen - fresh)
    return Sides("step", [_N + 1], error, printed), Sides("step", [_N + 1], error, corrected)


def _normal_mean(function: Callable[[Array], Array]) -> tuple[float, float]:
    """E function(N(0, 1)) by the trapezoid rule, with the change from twice the spacing as its error."""
    nodes, spacing = np.linspace(-14, 14, 2801, retstep=True)
    terms = function(nodes) * np.exp(-(nodes**2) / 2) * spacing / math.sqrt(2 * math.pi)
    return float(terms.sum()), float(abs(terms.sum() - 2 * terms[::2].sum()))


def peeking_estimate() -> tuple[Sides, Sides]:
    """The slides' SGLD bound when pi_1 sees W_1: N = T = 1, z = +-1, loss (1 - z tanh w)/2, from W_0 = 0."""
    step, noise = 4.0, 0.4
    centre = step / 2
    gap, gap_error = _normal_mean(lambda x: np.tanh(centre + noise * x) / 2)
    miss, miss_error = _normal_mean(lambda x: expit(-2 * centre * (centre + noise * x) / noise**2) ** 2)
    # The two candidates differ half of the time, and then the incoherence is 1.
    factor = math.sqrt(2) / 2 * step / (math.sqrt(2) * noise)
    bound = factor * math.sqrt(miss)
    return (
        Sides("step", [1], [gap], bound, gap_error, bound * miss_error / miss),
        Sides("step", [1], [gap], factor / 2, gap_error),
    )
