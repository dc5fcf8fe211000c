"""Words that need no law: the clock, the scenario's numbers and the model's constants."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from verification._quantities._context import Quantities
from verification._quantities._estimate import Estimate
from verification._quantities._laws import law
from verification._quantities._vocabulary import NotApplicable, quantity
lazy from verification._constants import find_constant

_NUMBERS: dict[str, tuple[Callable[[Any], float], str]] = {
    "n": (lambda s: s.data.n, "The size of the data set."),
    "d": (lambda s: s.dimension, "The dimension."),
    "sigma0": (lambda s: s.sigma0, "The standard deviation of the start."),
    "lambda": (lambda s: s.weight_decay, "The weight decay."),
    "delta": (lambda s: s.delta, "The failure probability allowed."),
    "batch_size": (lambda s: s.data.n if s.batch_size == "full" else s.batch_size, "The batch size; n if full."),
}
_CONSTANTS = {
    "L": "The largest ‖∇f(w; z) − ∇f(w; z′)‖, over w and every pair in the scenario.",
    "L_pair": "The same for the replaced pair alone.",
    "lipschitz": "The largest ‖∇f‖.",
    "m": "The least eigenvalue of the Hessian of f + λ‖w‖²/2.",
    "M": "The largest norm of that Hessian.",
    "C": "The largest absolute value of the loss.",
    "loss_min": "The infimum of the loss.",
    "loss_max": "The supremum of the loss.",
    "objective_bound": "The largest absolute value of f.",
}


def _number(name: str, q: Quantities) -> float:
    q.notes.given[name] = _NUMBERS[name][0](q.scenario)
    return q.notes.given[name]


def _constant(name: str, q: Quantities) -> Estimate:
    cache = q.workspace.cache
    constant = cache[name] = cache.get(name) or find_constant(q.scenario, name)
    q.notes.constants[name] = constant
    if constant.status == "contradicted":
        raise NotApplicable(constant.reason)
    if not math.isfinite(constant.value):
        raise NotApplicable(constant.reason)
    value, lower, upper = constant.value, constant.lower, constant.upper
    if constant.status == "proved" or (constant.status == "estimated" and q.cautious):
        return Estimate.between(value, min(lower, value), max(upper, value))
    if q.cautious:  # a stated value is a hypothesis, which the model must be shown to meet
        from_below = name in ("m", "loss_min")
        return Estimate.between(
            value, min(lower, value) if from_below else value, value if from_below else max(upper, value)
        )
    return Estimate.of(value)


for _read, _meanings in ((_number, {name: text for name, (_, text) in _NUMBERS.items()}), (_constant, _CONSTANTS)):
    for _name, _meaning in _meanings.items():
        quantity(_name, rate="zero")(partial(_read, _name)).__doc__ = _meaning


@quantity("s", rate="zero")
def _time_or_sub_gaussian(q: Quantities) -> Any:
    """Inside an integral, the time at which the laws are. Elsewhere, the sub-Gaussian constant of the loss."""
    return _constant("s", q) if q.upper_limit is None else q.elapsed


@quantity("t", rate="own")
def _time(q: Quantities) -> Any:
    """The time; for a chain, the step sizes summed so far. Inside an integral, its upper limit."""
    if q.differentiate:
        return 1.0
    return q.elapsed if q.upper_limit is None else q.upper_limit


@quantity("k", process="sgld")
def _step_number(q: Quantities) -> Any:
    """The step number, from 1."""
    return q.step


@quantity("eta", process="sgld")
def _step_size(q: Quantities) -> Any:
    """The size of step k."""
    return q.step_sizes[np.maximum(q.step - 1, 0)]


@quantity("beta", rate="own")
def _beta(q: Quantities) -> Any:
    """The inverse temperature; under a schedule, its value now."""
    process = law(q, "S")
    if process.beta is not None:
        q.notes.given["beta"] = process.beta
        return 0.0 if q.differentiate else process.beta
    if q.process == "sgld":
        return process.betas[np.maximum(q.step - 1, 0)]
    return process.beta_schedule.derivative(-1)(t=q.at) if q.differentiate else process.beta_at(q.at)


@quantity("lambda0", rate="zero")
def _matching_decay(q: Quantities) -> float:
    """1/(beta sigma0²), the weight decay under which the prior is at rest."""
    if q.scenario.sigma0 == 0:
        raise NotApplicable("the prior must have a density, but sigma0 = 0")
    if law(q, "S").beta is None:
        raise NotApplicable("lambda0 needs a constant beta, and the scenario has a schedule")
    return 1 / (q.beta * q.sigma0**2)


@quantity("tau", process="sgld")
def _flow_time(q: Quantities) -> Any:
    """−ln(1 − eta lambda)/lambda, the time for which an Ornstein–Uhlenbeck flow runs to make step k."""
    return q["-log1p(-eta*lambda)/lambda"] if q.scenario.weight_decay else q.eta


@quantity("prior_scale", process="sgld")
def _prior_scale(q: Quantities) -> Estimate:
    """b_k of Lemma 3: an upper bound on β′ times the variance of the moving prior during step k."""
    chain, variances = law(q, "S"), [q.scenario.sigma0**2]
    for eta, noise in zip(chain.step_sizes, chain.noise, strict=True):
        variances.append((1 - eta * chain.weight_decay) ** 2 * variances[-1] + noise**2)
    scaled = q["beta*(1 - eta*lambda/2)"] * np.array(variances)[np.maximum(q.step - 1, 0)]
    return np.maximum(scaled, 1 / chain.weight_decay) if chain.weight_decay else scaled + q.eta


def _threshold(q: Quantities, size: Any) -> float:
    estimate = q.evaluate(size)
    return float(np.min(estimate.low if q.cautious else estimate.high)) * (1 + 1e-12)


@quantity("last_step_above", "expression", process="sgld")
def _last_step_above(q: Quantities, size: Any) -> Any:
    """The last step so far whose size exceeds the argument, or 0."""
    large = q.step_sizes > _threshold(q, size)
    return np.maximum.accumulate(np.append(0, np.where(large, np.arange(1, len(large) + 1), 0)))[q.step]


@quantity("first_step_within", "expression", process="sgld")
def _first_step_within(q: Quantities, size: Any) -> Any:
    """The first step whose size is at most the argument, or k if there has been none."""
    small = np.flatnonzero(q.step_sizes <= _threshold(q, size))
    return np.minimum(q.step, small[0] + 1) if small.size else q.step


@quantity("time_after", "expression", process="sgld")
def _time_after(q: Quantities, step: Any) -> Any:
    """The sum of the step sizes after the given step, up to step k."""
    first = np.clip(np.rint(q.evaluate(step).value).astype(int), 0, q.step)
    return q.but(at=q.step).elapsed - q.but(at=first).elapsed
