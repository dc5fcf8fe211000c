"""Evaluating a quantity on data sets drawn from the population, and averaging it."""

from collections.abc import Callable
from typing import Any

import numpy as np

import sde
from verification._quantities._context import Quantities
from verification._quantities._count_vectors import Array, CountVectors, gauss_rule, listed
from verification._quantities._estimate import Estimate

SOLVES = 320  # data sets solved for one quantity, unless the scenario's budget says otherwise
MISS_RATE = 1e-3


def population(q: Quantities) -> tuple[Array, Array]:
    """Its distinct points of positive probability, the rarest first."""
    points, index = np.unique(q.scenario.population.points, axis=0, return_inverse=True)
    probabilities = np.bincount(index.ravel(), q.scenario.population.probabilities)
    order = np.argsort(probabilities, kind="stable")
    order = order[probabilities[order] > 0]
    return points[order], probabilities[order] / probabilities.sum()


def budget(q: Quantities, default: int = SOLVES) -> int:
    return q.effort * int(q.scenario.budget.get("datasets") or default)


def allows_fractions(q: Quantities) -> bool:
    """Whether the law is defined for fractional counts."""
    return q.process == "langevin" or q.scenario.sampling == "with_replacement" or q.scenario.batch_size in (1, "full")


def drawn(q: Quantities, size: int) -> CountVectors:
    q.notes.sampled = True
    draws = np.random.default_rng(q.workspace.seed).multinomial(q.scenario.data.n, population(q)[1], size)
    counts, repeats = np.unique(draws, axis=0, return_counts=True)
    return CountVectors(counts.astype(float), repeats / size)


def on_counts(q: Quantities, points: Array, counts: Array) -> Quantities:
    make = sde.Dataset.weighted if (counts % 1).any() else sde.Dataset
    return q.but(data=make(points[counts > 0], counts[counts > 0]))


def tabulate(q: Quantities, function: Callable[[Quantities], Any], counts: Array) -> Estimate:
    """`function` on each data set, stacked along a new first axis. Its last axis is the checkpoint."""
    points, rows = population(q)[0], []
    with sde.progress(len(counts), "data sets") as advance:
        for vector in counts:
            row = q.estimate(function(on_counts(q, points, vector)))
            rows.append(row.broadcast((*row.value.shape[:-1], len(q.at))))
            advance()
    return Estimate.stack(rows)


def _weighted_sum(table: Estimate, weights: Array) -> Estimate:
    return table.map(lambda part: np.tensordot(weights, part, 1))


def expectation(q: Quantities, function: Callable[[Quantities], Any]) -> Estimate:
    """The mean of `function` over data sets of size n: by Gauss rules, by the full sum, or else by sampling."""
    n, probabilities, solves = q.scenario.data.n, population(q)[1], budget(q)
    every = listed(n, probabilities, 4 * solves)
    worthwhile = solves if every is None else min(solves, len(every.counts) // 3)
    if allows_fractions(q) and (mean := _by_gauss_rules(q, function, worthwhile, every is None)) is not None:
        return mean
    if every is not None:
        return _weighted_sum(tabulate(q, function, every.counts), every.weights)
    sample = drawn(q, solves)
    table = tabulate(q, function, sample.counts)
    mean = _weighted_sum(table, sample.weights)
    deviations = table.value - mean.value
    # An empirical Bernstein bound, with the range that was seen: the terms are too skewed for a normal interval.
    level = np.log(4 * len(q.at) / MISS_RATE)
    spread = np.sqrt(2 * level * np.tensordot(sample.weights, deviations**2, 1) / solves)
    error = spread + level * np.abs(deviations).max(axis=0) / (3 * solves)
    q.notes.remarks[f"averaged over {solves} sampled data sets"] = None
    return Estimate.between(mean.value, mean.low - error, mean.high + error)


def _by_gauss_rules(q: Quantities, function: Callable[[Quantities], Any], solves: int, last_resort: bool) -> Any:
    n, probabilities = q.scenario.data.n, population(q)[1]
    orders = [order for order in (2, 3, 4, 6, 8, 12, 16) if order ** (len(probabilities) - 1) <= solves]
    means: list[Estimate] = []
    best = None
    for order in orders if len(orders) >= 3 else ():
        if (rule := gauss_rule(n, probabilities, order)) is None:
            break
        table = tabulate(q, function, rule.counts)
        means.append(_weighted_sum(table, rule.weights))
        if len(means) < 3 or not np.isfinite(table.value).all():
            continue
        older, newer = (np.abs(means[k].value - means[k - 1].value) for k in (-2, -1))
        scale, error = np.tensordot(rule.weights, np.abs(table.value), 1), np.maximum(2 * newer, older / 10)
        best = Estimate.between(means[-1].value, means[-1].low - error, means[-1].high + error)
        if (error <= q.rtol * scale + means[-1].error).all():
            return best
        best = Estimate.of(best.value, best.error + 2 * older) if (older <= 0.02 * scale).all() else None
    return best if last_resort else None
