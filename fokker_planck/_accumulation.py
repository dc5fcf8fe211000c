"""Integrals over time, by Gauss panels of the solver's own choosing that are split until the integrand is resolved."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.polynomial import legendre

from fokker_planck._axis import Array, Flags
from fokker_planck._diagnosis import Diagnosis
from fokker_planck._observables import Accumulated
from fokker_planck._refinement import Estimate

POINTS, WEIGHTS = legendre.leggauss(12)
TO_SERIES = np.linalg.inv(legendre.legvander(POINTS, len(POINTS) - 1))
MOST_ROUNDS = 5
MEMORY = 45.0  # decay times after which the past is under round-off


def accumulate(
    solve: Callable[..., list[Estimate]],
    diagnosis: Diagnosis,
    times: Array,
    integrals: Sequence[Accumulated],
    rtol: float,
    atol: float,
) -> list[Estimate]:
    """`solve(times, observables, rtol, atol)` measures the integrands."""
    horizon = times[-1]
    first = min(2 * times[0], horizon / 4, 1.0)
    edges = np.geomspace(first, horizon, 1 + int(np.ceil(np.log(horizon / first) / np.log(2.5))))
    edges = np.unique(np.concatenate([[0.0], edges, diagnosis.turns(horizon)]))
    for _ in range(MOST_ROUNDS):
        nodes = edges[:-1, None] + np.diff(edges)[:, None] * (1 + POINTS) / 2
        found = solve(nodes.ravel(), [integral.observable for integral in integrals], rtol / 4, atol / 4 / horizon)
        results, rough = [], np.zeros(len(nodes), bool)
        for integral, integrand in zip(integrals, found, strict=True):
            with np.errstate(invalid="ignore", over="ignore"):
                result, unresolved = _integrate(integrand, edges, times, integral.decay, rtol)
            if result.unmet(rtol, atol).any():
                result = replace(result, reason=integrand.reason or "the integrand changes too abruptly in time")
                rough |= unresolved & (not integrand.reason)
            results.append(result)
        if not rough.any():
            break
        cuts = edges[:-1, None] + np.diff(edges)[:, None] * [1 / 3, 2 / 3]
        cuts[0] = edges[1] * np.array([1 / 9, 1 / 3])  # a singularity is most likely at the start
        edges = np.union1d(edges, cuts[rough])
    return results


def _integrate(integrand: Estimate, edges: Array, times: Array, decay: float, rtol: float) -> tuple[Estimate, Flags]:
    """The integral at each time, and which panels limit its accuracy."""
    values, errors, scales = (
        array.reshape(-1, len(POINTS)) for array in (integrand.values, integrand.error, integrand.scale)
    )
    series = values @ TO_SERIES.T
    tail = 2 * abs(series[:, -2:]).sum(axis=1)
    # Short pieces, each within one panel, on which a Gauss rule resolves the exponential too.
    cuts = np.union1d(edges, times)
    if decay:
        recent = times[:, None] - np.arange(0, MEMORY, 3) / abs(decay)
        cuts = np.union1d(cuts, recent[recent > np.append(0, times[:-1])[:, None]])
    panel = np.searchsorted(edges, cuts[:-1], side="right") - 1
    half = np.diff(cuts)[:, None] / 2
    points = cuts[:-1, None] + half * (1 + POINTS)
    local = 2 * (points - edges[panel, None]) / np.diff(edges)[panel, None] - 1
    cardinal = legendre.legvander(local, len(POINTS) - 1) @ TO_SERIES
    weights = half * WEIGHTS * np.exp(-decay * (cuts[1:, None] - points))
    rule = np.einsum("pj,pjn->pn", weights, cardinal)
    pieces = np.stack([
        (rule * values[panel]).sum(axis=1),
        (abs(rule) * errors[panel]).sum(axis=1) + weights.sum(axis=1) * tail[panel],
        abs((rule * scales[panel]).sum(axis=1)),
    ], axis=1)  # fmt: skip
    for k, fading in enumerate(np.exp(-decay * np.diff(cuts)[1:]), start=1):
        pieces[k] += fading * pieces[k - 1]
    total, error, scale = pieces[np.searchsorted(cuts, times) - 1].T
    unresolved = tail > 0.05 * rtol * scales.mean(axis=1)
    return Estimate(total, np.where(np.isnan(error), np.inf, error), scale), unresolved
