"""The three ways in which the paper passes continuously through one step: (35), (49) and (54)."""

from collections.abc import Callable
from functools import partial

import numpy as np

import sde
from verification._quantities import Estimate, NotApplicable, Quantities, law, quantity
from verification._within_step._before import Cloud, clouds, density, refined, tolerance
from verification._within_step._mixture import Array, Local, Mixture, drift_gap, hellinger_rate, integrate

inside_a_step = partial(quantity, process="sgld", needs_grid=True)
_NEGLIGIBLE = 1e-16  # of a node's mass


def _gradients(chain: sde.SGLD, examples: Array, points: Array) -> Array:
    """[example, node, coordinate], with the weight decay."""
    slopes = [[slope(*points.T) for slope in chain.objective.at(z).gradient()] for z in examples]
    return np.swapaxes(slopes, 1, 2) + chain.weight_decay * points


def _mixture(masses: Array, shares: Array, centres: Array, drifts: Array, variance: float) -> Mixture:
    """One component for each share and each node with mass; `centres` and `drifts` are [share, node, coordinate]."""
    kept, dimension = masses > _NEGLIGIBLE, centres.shape[-1]
    centres, drifts = (part[:, kept].reshape(-1, dimension) for part in (centres, drifts))
    return Mixture(np.outer(shares, masses[kept]).ravel(), centres, drifts, variance)


def _at_checkpoints(q: Quantities) -> tuple[list[sde.SGLD], Array, Array]:
    if q.at.ndim != 1 or q.at.min() < 1:
        raise NotApplicable("there is no step before the first")
    chains = [law(q, "S"), law(q, "S'")]
    return chains, chains[0].step_sizes[q.at - 1], chains[0].noise[q.at - 1] ** 2


def _compare(
    q: Quantities,
    copies: int,
    build: Callable[[Cloud, int], Callable[[int], Mixture]],
    integrand: Callable[[int], Callable[[Local, Local], Array]],
    floor: Callable[[Array], Array],
) -> Estimate:
    """An integral between the mixtures `build(cloud, side)(checkpoint)` of S and S'."""

    def values_at(level: int) -> tuple[Array, Array]:
        first, second = (
            build(cloud, side) for side, cloud in enumerate(clouds(q, _at_checkpoints(q)[0], level, copies))
        )
        values = np.array([integrate(integrand(i), first(i), second(i), 1.3 * 1.4**level) for i in range(len(q.at))])
        return values, floor(values)

    return refined(q, values_at)


@inside_a_step("drift_gap")
def _drift_gap(q: Quantities) -> Estimate:
    """∫√(ππ′)‖ĝ − ĝ′‖² of Lemma 4, at the end of step k: ĝ is the mean extra pull of the replaced example."""
    (chain, _), eta, variance = _at_checkpoints(q)
    data, n, pair = chain.data, chain.data.n, q.scenario.replaced
    if n < 2 or pair is None:
        raise NotApplicable("Lemma 4 needs an example besides the replaced one")
    others = data.counts - (np.arange(len(data.counts)) == q.scenario.replaced_row)
    shares = np.outer([1 - 1 / n, 1 / n], others[others > 0] / (n - 1)).ravel()

    def build(cloud: Cloud, side: int) -> Callable[[int], Mixture]:
        shared = _gradients(chain, data.points[others > 0], cloud.points)
        extra = np.concatenate([0 * shared, _gradients(chain, pair[side][None], cloud.points) - shared])
        pull = np.concatenate([shared, shared]) + extra
        return lambda i: _mixture(cloud.masses[i], shares, cloud.points - eta[i] * pull, extra, variance[i])

    return q.cached("drift_gap", lambda q: _compare(q, len(shares), build, lambda i: drift_gap, abs))


@inside_a_step("replaced_step_rate")
def _replaced_step_rate(q: Quantities) -> Estimate:
    """The rate of the squared Hellinger distance at the end of step k, given that it draws the replaced example."""
    (chain, _), eta, variance = _at_checkpoints(q)
    pair, betas = q.scenario.replaced, chain.betas[q.at - 1]
    assert pair is not None

    def build(cloud: Cloud, side: int) -> Callable[[int], Mixture]:
        pull = _gradients(chain, pair[side][None], cloud.points)
        return lambda i: _mixture(cloud.masses[i], np.ones(1), cloud.points - eta[i] * pull, pull, variance[i])

    def scale(values: Array) -> Array:  # the rate changes sign
        return np.full(len(values), abs(values).max())

    return q.cached("replaced_step_rate", lambda q: _compare(q, 1, build, lambda i: hellinger_rate(betas[i]), scale))


@inside_a_step("flow_overlap")
def _flow_overlap(q: Quantities) -> Estimate:
    """∫min(p, π), between the chain's law at step k and the law (54) of its Ornstein–Uhlenbeck flow at time tau."""
    chain, decay = law(q, "S"), q.scenario.weight_decay
    if chain.batch_size not in (1, "full"):
        raise NotApplicable("the flow is computed for batches of one example and for full batches")
    tau, beta = (np.broadcast_to(q[text].value, q.at.shape) for text in ("tau", "beta*(1 - eta*lambda/2)"))
    reach, spread = (-np.expm1(-rate * tau) / rate if decay else tau for rate in (decay, 2 * decay))
    shares = np.array(chain.data.weights, dtype=float)

    def values_at(level: int) -> tuple[Array, Array]:
        (cloud,) = clouds(q, [chain], level, len(shares))
        pull = _gradients(chain, chain.data.points, cloud.points) - decay * cloud.points
        pull, odds = (np.tensordot(shares, pull, 1)[None], np.ones(1)) if chain.batch_size == "full" else (pull, shares)
        overlaps = []
        for i, after in enumerate(density(chain, q.at, cloud.points[:-1], tolerance(q))):
            centres = np.exp(-decay * tau[i]) * cloud.points - reach[i] * pull
            flow = _mixture(cloud.masses[i], odds, centres, pull, 2 * spread[i] / beta[i]).on(cloud.axes)
            overlaps.append(np.minimum(flow.density.ravel(), after) @ cloud.weights)
        return np.array(overlaps), np.ones(len(q.at))

    return q.cached("flow_overlap", partial(refined, values_at=values_at))
