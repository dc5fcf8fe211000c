"""Paths that carry the likelihood ratio of two processes with the same start and the same noise.

A path moves under q's drift plus `side` times the gap to p's: side 1 is a path of p, and side 0 one of q.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._diffusion import Diffusion
from .._sgld import SGLD
from .._starts import Gaussian
from ._bars import Samples
from ._dynamics import Process, drift_of, move, normals, uses_all_data
from ._fields import gradient_of, value_of
from ._functions import inner, minus, times
from ._machine import Ensemble, Operand, Steps, Tape, Value

Law = Process | Gaussian


class Weights(NamedTuple):
    """For each path, the logarithms of dP/dM, dQ/dM and dP/dQ, where M is the law that the paths were drawn from."""

    log_p: Samples
    log_q: Samples
    log_ratio: Samples

    @classmethod
    def of_mixture(cls, log_ratio: Samples, log_odds: Samples, correction: Samples | float = 0.0) -> Weights:
        """M mixes two laws evenly. `log_odds` is the first over the second, and `correction` Q over the second."""
        log_q = correction + math.log(2) - np.maximum(log_odds, 0) - np.log1p(np.exp(-np.abs(log_odds)))
        return cls(log_q + log_ratio, log_q, log_ratio)


@dataclass(frozen=True)
class Pair:
    """A step's program, the schedule's further columns, and how to read the paths' weights."""

    tape: Tape
    columns: Callable[[Steps], Steps]
    weights: Callable[[Ensemble], Weights]
    energy: Value | None = None  # The sum of |gap|^2 in units of the noise, where every step is Gaussian.
    # For a Renyi order, the logarithm of what the integral of P^a Q^(1-a) gains far beyond the reach of any path.
    log_unreached: Callable[[Ensemble, float], float] = lambda ensemble, order: -math.inf


def carrier(p: Law, q: Law) -> Process:
    """The process whose start, steps and noise the paths use."""
    return next(law for law in (q, p) if not isinstance(law, Gaussian))


def size_ratios(p: Law, q: Law, steps: Steps) -> Steps:
    """Two chains may share their noise and not their step sizes."""
    if isinstance(p, SGLD) and isinstance(q, SGLD):
        return {"size_ratio": p.step_sizes[steps["number"] - 1] / steps["size"]}
    return {}


def rescaled(tape: Tape, p: Law, q: Law, drift: Sequence[Operand]) -> Sequence[Operand]:
    """p's drift for each unit of q's step size."""
    differ = isinstance(p, SGLD) and isinstance(q, SGLD) and not same_steps(p.step_sizes, q.step_sizes)
    return times(tape.scheduled("size_ratio"), drift) if differ else drift


def same_steps(first: Samples, second: Samples, rtol: float = 0.0) -> bool:
    shared = min(len(first), len(second))
    return np.allclose(first[:shared], second[:shared], rtol=rtol, atol=0)


def same_descent(p: SGLD, q: SGLD) -> bool:
    return same_steps(p.step_sizes, q.step_sizes) and p.weight_decay == q.weight_decay


def same_objective(p: SGLD, q: SGLD) -> bool:
    keys = [
        (o.formula if o.expression is None else o.expression, o.space.constant_values)
        for o in (p.objective, q.objective)
    ]
    return keys[0] == keys[1] and len(p.objective.features) == len(q.objective.features)


def gaussian_pair(p: Law, q: Law, side: ArrayLike, *, coarse: bool) -> Pair:
    """For steps that are Gaussian given the state and the batches, which are drawn independently for p and q."""
    process = carrier(p, q)
    tape = Tape(process.dimension)
    sides, log_ratio, energy = tape.kept(side), tape.kept(), tape.kept()
    base, gap = _drift_and_gap(tape, p, q)
    gap = times(tape.scheduled("size") / tape.scheduled("noise"), gap)
    noise, size = normals(tape, coarse=coarse), inner(tape, gap, gap)
    tape.add(log_ratio, inner(tape, gap, noise) + (sides - 0.5) * size)
    tape.add(energy, size)
    move(tape, process, base, [normal + pull for normal, pull in zip(noise, times(sides, gap), strict=True)])

    def weights(ensemble: Ensemble) -> Weights:
        return Weights.of_mixture(ensemble.read(log_ratio), ensemble.read(log_ratio))

    def columns(steps: Steps) -> Steps:
        fixed = [_restoring_rates(law, process, steps) for law in (p, q) if isinstance(law, Gaussian)]
        return {**size_ratios(p, q, steps), **(fixed[0] if fixed else {})}

    return Pair(tape, columns, weights, energy)


def _drift_and_gap(tape: Tape, p: Law, q: Law) -> tuple[Sequence[Operand], Sequence[Operand]]:
    """Where it can, it subtracts the formulas and not their values: shared terms then cost neither time nor digits."""
    base = _drift(tape, q)
    if isinstance(p, Diffusion) and isinstance(q, Diffusion):
        if p.potential is not None and q.potential is not None:
            return base, gradient_of(tape, q.potential - p.potential)
        return base, [value_of(tape, ours - theirs) for ours, theirs in zip(p.drift, q.drift, strict=True)]
    if isinstance(p, SGLD) and isinstance(q, SGLD) and uses_all_data(p) and uses_all_data(q) and same_descent(p, q):
        ours, theirs = (chain.objective.average(chain.data.points, chain.data.weights) for chain in (p, q))
        return base, gradient_of(tape, theirs - ours)
    return base, minus(rescaled(tape, p, q, _drift(tape, p)), base)


def _drift(tape: Tape, law: Law) -> Sequence[Operand]:
    if not isinstance(law, Gaussian):
        return drift_of(tape, law)
    return [
        tape.scheduled(f"rate {std}") * (float(mean) - x)
        for x, mean, std in zip(tape.coordinates, law.mean, law.std, strict=True)
    ]


def _restoring_rates(law: Gaussian, process: Process, steps: Steps) -> Steps:
    """The linear drift under which `law` is stationary: exactly for a chain, and as dt shrinks for a diffusion."""
    rates = {}
    for std in np.unique(law.std):
        share = (steps["noise"] / std) ** 2
        pull = share / (1 + np.sqrt(np.maximum(1 - share, 0))) if isinstance(process, SGLD) else share / 2
        rates[f"rate {std}"] = pull / steps["size"]
    return rates
