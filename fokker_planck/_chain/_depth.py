"""How far into the tails a value reaches, as minus the logarithm of the density there."""

import math

import numpy as np
lazy from scipy.special import gammaln, logsumexp

import sde
from fokker_planck._axis import Array
from fokker_planck._chain._lattice import grid_points
from fokker_planck._chain._laws import start_box
from fokker_planck._chain._moves import Dynamics
from fokker_planck._observables import Between, Fisher, Mean, Observable
from fokker_planck._sampling import sample
from fokker_planck._snapshot import Snapshot

SHALLOW = 45.0
_NEGLIGIBLE = 25.0  # an integrand this far under its peak, in logarithms, no longer counts
_UNDERFLOW = 720.0


def depth_seen(observable: Observable, snapshot: Snapshot) -> Array:
    """At each step, the depth of the thinnest tail that the integrand draws on, judged from a snapshot with logs."""
    assert snapshot.logs is not None
    log_p, log_q = (log.reshape(len(log), -1) for log in snapshot.logs)
    if isinstance(observable, Between | Fisher):
        log_p, log_q = (log_q, log_p) if observable.reverse else (log_p, log_q)
        divergence = observable.divergence if isinstance(observable, Between) else sde.Divergence("kl")
        integrand, laws = divergence.log_integrand(log_p, log_q, log_p - log_q), [log_p, log_q]
        if divergence.bounded:  # the thinner law's share of the integrand is negligible wherever it is much thinner
            laws = [np.maximum(log_p, log_q)]
    elif isinstance(observable, Mean):
        laws = [{"p": log_p, "q": log_q, "gap": np.maximum(log_p, log_q)}[observable.of]]
        size = abs(sample(observable.f, "the function to be averaged", 0.0, *snapshot.coordinates)).ravel()
        integrand = laws[0] + np.log(size)
    else:
        return np.zeros(len(log_p))
    peak = integrand.max(axis=1, keepdims=True)
    depths = np.max([law.max(axis=1, keepdims=True) - law for law in laws], axis=0)
    seen = np.max(
        depths + np.minimum(integrand - peak + _NEGLIGIBLE, 10), axis=1, where=integrand > peak - _NEGLIGIBLE, initial=0
    )
    if isinstance(observable, Mean) or divergence.power is None:  # these are read off densities, which underflow
        seen = np.minimum(seen, _UNDERFLOW)
    return np.where(peak[:, 0] > -np.inf, seen, _UNDERFLOW * (isinstance(observable, Mean) or np.any(log_p != log_q)))


def hidden_depth(dynamics: Dynamics, observable: Observable) -> float:
    """The depth at which a rare batch could give the integrand a second peak; 0 if it cannot.

    A Rényi integrand of high order can die away and then rise again far out, where no box would think to look.
    The moments of one step's likelihood ratio show whether it may, and Hölder's inequality bounds how far out.
    """
    order = (observable.divergence.power or 0) if isinstance(observable, Between) else 0
    batches = dynamics.steppers[0].batches
    if order <= 1 or all(len(stepper.batches.counts[0]) == 1 for stepper in dynamics.steppers):
        return 0.0
    if not dynamics.coupled:  # there is no bound to go by, so look far out where that is cheap
        return 300.0 * (dynamics.dimension == 1 and len(dynamics.sizes) <= 300)
    assert isinstance(observable, Between)
    q, p = (
        np.array(counts, float) / float(sum(counts)) for counts in batches.counts[:: -1 if observable.reverse else 1]
    )
    rate = min(batches.size * abs(p - q).sum() / 2, 0.5)
    box = start_box(dynamics.chains[0].initial, 4.0) + np.linalg.norm(dynamics.noise[:-1, 0]) * np.array([-1, 1])
    rows = dynamics.steppers[0].gradients(grid_points([np.linspace(low, high, 9) for low, high in box]))
    spread = np.nanmax(np.linalg.norm(rows[np.argmax(p - q)] - rows, axis=1)) / batches.size
    squares = (spread * dynamics.sizes[:, 0] / dynamics.noise[:, 0]) ** 2
    if rate == 0 or not squares.any():
        return 0.0
    # Shifts are rounded up to a few values, each worked out once.
    squares, repeats = np.unique(np.exp(np.ceil(np.log(squares) * 20) / 20), return_counts=True)

    def log_moments(power: int) -> Array:
        i = np.arange(power + 1)[:, None]
        chances = gammaln(power + 1) - gammaln(i + 1) - gammaln(power - i + 1) + i * np.log(rate / (1 - rate))
        mixture = logsumexp(chances + i * (i - 1) * squares / 2, axis=0) + power * np.log1p(-rate)
        return np.minimum(mixture, batches.size * logsumexp(power * np.log(p[p > 0]) - (power - 1) * np.log(q[p > 0])))

    twice = math.ceil(2 * order)
    if twice > 100_000:
        return 0.0 if twice**2 * (squares @ repeats) < 1 else np.inf
    gaussian_part = math.comb(twice, 2) * rate**2 * np.expm1(np.minimum(squares, 1))
    if np.maximum(log_moments(twice) - 2 * gaussian_part, 0) @ repeats < 5:
        return 0.0
    powers = [math.ceil(order * factor) for factor in (1.1, 1.25, 1.5, 2, 3)]
    return min((float(log_moments(power) @ repeats) * order / power + 30) / (1 - order / power) for power in powers)
