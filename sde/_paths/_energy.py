"""Squared gradient norms, accumulated along paths as they run."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from .._checks import finite_array
from .._curve import Curve
from .._errors import InputError
from .._sgld import SGLD
from .._space import Function
from ._bars import Samples, is_constant
from ._dynamics import Process, batch_gradient, descent, drift_of, move, normals
from ._estimates import Accuracy, Estimate, Report, at_two_steps, mean_estimate, step_bias
from ._fields import examples_in, gradient_of
from ._functions import inner
from ._machine import Steps, Tape, Value
from ._plan import Plan


def trajectory_energy(
    process: Process,
    times: ArrayLike,
    *,
    decay: ArrayLike = 0.0,
    potential: Function | None = None,
    per_example: bool = False,
    paths: int = 10_000,
    dt: float | None = None,
    seed: int | None = 0,
    confidence: float = 0.999,
    rtol: float = 0.5,
    atol: float = 0.0,
) -> Curve:
    """The discounted integral, or sum, of E|g|^2 along the paths.

    For a diffusion it is the integral over [0, t] of exp(-decay (t - s)) E|g(w_s)|^2, and g is the drift. For a chain
    it is the sum over k <= N of eta_k exp(-sum over j > k of decay_j eta_j) E|g_k(w_(k-1))|^2, and g_k is the batch
    gradient without weight decay; `decay` may have one value a step. With `potential`, g is its gradient instead.
    With `per_example`, |g|^2 is the mean over a chain's data of each example's squared gradient.
    """
    accuracy, plan = Accuracy(confidence, rtol, atol), Plan.of(process, times, paths, dt, seed, even=True)
    rates = finite_array(decay, "decay")
    if (rates < 0).any() or rates.shape not in ((), (getattr(process, "steps", None),)):
        raise InputError("decay must be a number from 0, or for a chain one such number a step")
    if per_example and (potential is not None or not plan.is_exact):
        raise InputError("per_example is for a chain, and cannot be combined with potential")

    def discounts(steps: Steps) -> Steps:
        exponent = steps["size"] * (rates[steps["number"] - 1] if rates.ndim else rates)
        within = np.divide(-np.expm1(-exponent), exponent, out=np.ones_like(exponent), where=exponent > 0)
        return {"fading": np.exp(-exponent), "weight": steps["size"] * (1.0 if plan.is_exact else within)}

    def readings(plan: Plan, coarse: bool, report: Report) -> Iterator[Samples]:
        tape = Tape(process.dimension)
        energy = tape.kept()
        if isinstance(process, SGLD):
            gradient = batch_gradient(tape, process)
            drift = descent(tape, process, gradient)
        else:
            gradient = drift = drift_of(tape, process)
        if potential is not None:
            gradient = gradient_of(tape, process.field(potential))
        squared = (
            _per_example(tape, process)
            if per_example and isinstance(process, SGLD)
            else inner(tape, gradient, gradient)
        )
        tape.copy(tape.scheduled("fading") * energy + tape.scheduled("weight") * squared, out=energy)
        move(tape, process, drift, normals(tape, coarse=True) if coarse else None)
        return (ensemble.read(energy) for ensemble in plan.walk(tape, report, discounts))

    def estimate(fine: Samples, coarse: Samples | None) -> Estimate:
        if not (fine < 1e300).all():
            raise InputError(f"the gradient is undefined or overflows somewhere on path {np.argmin(fine < 1e300)}")
        limits = (fine[0], fine[0]) if is_constant(fine) else (0.0, np.inf)  # A constant gradient has no tail.
        return mean_estimate(fine, step_bias(fine, coarse, accuracy.risk), accuracy.risk, lambda: limits)

    return accuracy.curve(plan, at_two_steps(plan, readings, estimate, "gradient energy"), "gradient energy").warned()


def _per_example(tape: Tape, chain: SGLD) -> Value:
    examples, counts = examples_in(tape, chain.objective, chain.data)
    return examples.mean_squared_gradient(counts / counts.sum())
