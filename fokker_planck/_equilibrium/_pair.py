"""Observables between two Gibbs laws. Their ratio comes from the difference of the potentials, to keep its digits."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

import sde
from fokker_planck._axis import Array, Axis, mesh, outer
from fokker_planck._equilibrium._boxes import FAR, NEAR, Boxes, Domain, where_mass_is
from fokker_planck._equilibrium._elements import kinks_across
from fokker_planck._error_models import Geometric
from fokker_planck._features import narrow_features
from fokker_planck._observables import Between, Entropy, Fisher, Mean
from fokker_planck._refinement import Estimate, OutOfReach, refine
from fokker_planck._sampling import sample
from fokker_planck._snapshot import Reading, Snapshot

_ORDER = 10
_PANELS = {1: 64, 2: 6, 3: 3}
_MOST_NODES = {1: 1e6, 2: 1e6, 3: 4e6}


def compare(
    p: sde.Field, q: sde.Field, domain: Domain, observable: Mean | Between | Fisher | Entropy, rtol: float
) -> Estimate:
    """`p` and `q` are the energies, beta F."""
    edge = FAR if p.is_formula and q.is_formula else NEAR
    regions = [where_mass_is(energy, None, domain, edge)[0] for energy in (p, q)]
    change = (p - q).collected(regions[1].hull.mean(axis=1).round(1))
    fields = [p, q, change]
    if isinstance(observable, Mean) and isinstance(observable.f, sde.Field):
        regions += [where_mass_is(energy, observable.f, domain, edge)[0] for energy in (p, q)]
    elif not isinstance(observable, Entropy | Mean):
        order = (observable.divergence.power or 1.0) if isinstance(observable, Between) else 1.0
        # p^a q^(1 - a) is a Gibbs law too, which may live elsewhere, or have no finite mass.
        tilted = q + (1 - order if observable.reverse else order) * change
        regions += [where_mass_is(tilted, weight, domain, edge)[0] for weight in (None, change)]
    boxes = reduce(add, regions)
    if not domain and boxes.at_infinity(edge).any():
        return Estimate.unknown(1, "the integrand does not die out, so the value may be infinite")
    edges = [_edges(boxes, fields, axis) for axis in range(p.dimension)]

    def solve(level: int) -> list[Reading]:
        parts = round(1.5 ** (level + 0.5)) if p.dimension < 3 else level + 1
        if np.prod([(len(ends) - 1.0) * parts * _ORDER for ends in edges]) > _MOST_NODES[p.dimension]:
            raise OutOfReach("a finer quadrature would have too many nodes")
        snapshot, noise = _snapshot(q, change, tuple(_panels(ends, parts, bool(domain)) for ends in edges))
        reading = observable.read(snapshot)
        return [reading.doubting(noise * reading.scale, "the two potentials differ by little more than round-off")]

    # A kink across the panels makes the convergence slow and uneven.
    rough = p.dimension > 1 and any(field.kinks() for field in fields)
    try:
        return refine(solve, Geometric(gain=1.5, safety=10.0) if rough else Geometric(), rtol=rtol, atol=0.0)[0]
    except OutOfReach as stop:
        return Estimate.unknown(1, str(stop))


def _edges(boxes: Boxes, fields: Sequence[sde.Field], axis: int) -> Array:
    hull = boxes.hull
    ends = [*hull[axis], *kinks_across(fields, axis, hull)]
    ends += [x for feature in narrow_features(fields, hull, (0.0, 0.0)) for x in feature.points(axis)]
    fixed = np.unique(np.clip(ends, *hull[axis]))
    return np.union1d(fixed, boxes.edges(axis, _PANELS[len(hull)]))


def _panels(edges: Array, parts: int, walled: bool) -> Axis:
    edges = np.append(np.linspace(edges[:-1], edges[1:], parts, endpoint=False).T, edges[-1])
    nodes, weights = np.polynomial.legendre.leggauss(_ORDER)
    half, rim = np.diff(edges)[:, None] / 2, 0.0 if walled else 0.01 * np.ptp(edges)
    return Axis(
        (edges[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel(), edges, _ORDER, rim=(rim, rim)
    )


def _snapshot(energy: sde.Field, change: sde.Field, axes: tuple[Axis, ...]) -> tuple[Snapshot, float]:
    """The two laws, and the relative error that round-off leaves in their difference."""
    points, weights = mesh([axis.nodes for axis in axes]), outer([axis.weights for axis in axes])

    def normalised(logs: Array) -> Array:
        logs = logs - logs.max()
        return logs - np.log(np.sum(weights * np.exp(logs)))

    log_q = normalised(-sample(energy, "the potential", 0.0, *points))
    mass, ratio = weights * np.exp(log_q), -sample(change, "the potential", 0.0, *points)
    ratio = ratio - np.sum(mass * ratio)
    log_p = normalised(log_q + ratio)
    ratio = ratio - np.log1p(np.sum(mass * np.expm1(ratio))) if ratio.max() < 500 else log_p - log_q
    p, q = np.exp(log_p), np.exp(log_q)
    gap = np.where(ratio < 1, q * np.expm1(np.minimum(ratio, 1)), p - q)
    spread = max(np.sum(mass * abs(ratio)), 1e-300)
    noise = 1e-14 * np.sum(mass * (energy.magnitude(*points) + change.magnitude(*points) / spread))
    return Snapshot(axes, np.zeros(1), p[None], q[None], gap[None], logs=(log_p[None], log_q[None])), float(noise)
