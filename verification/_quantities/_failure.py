"""The probability, over data sets, that one expression exceeds another."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import betaincinv

import sde
from verification._quantities._context import Quantities
from verification._quantities._count_vectors import Array, CountVectors, listed
from verification._quantities._data_sets import MISS_RATE, SOLVES, allows_fractions, budget, drawn, population, tabulate
from verification._quantities._estimate import Estimate
from verification._quantities._expression import compiled
from verification._quantities._interpolation import interpolated
from verification._quantities._solves import solve_together
from verification._quantities._vocabulary import VOCABULARY, quantity

INTERPOLATED_VECTORS = 20_000


def _uses_data(leaf: sde.Node) -> bool:
    names = {node.name for node in sde.walk(leaf) if isinstance(node, sde.Name)}
    return "S" in names or any(VOCABULARY[name].uses_data for name in names & VOCABULARY.keys())


def clopper_pearson(hits: Array, draws: int, miss: float) -> tuple[Array, Array]:
    """The exact binomial interval that misses with probability at most `miss`."""
    low = np.where(hits > 0, betaincinv(np.maximum(hits, 1), draws - hits + 1, miss / 2), 0.0)
    return low, np.where(hits < draws, betaincinv(hits + 1, np.maximum(draws - hits, 1), 1 - miss / 2), 1.0)


def _table(q: Quantities, each: Callable[[Quantities], Estimate]) -> tuple[CountVectors, Estimate, int, str]:
    """Data sets, the quantities on each, the number of draws (0 if they are summed), and the method in words."""
    n, probabilities, delta = q.scenario.data.n, population(q)[1], q.scenario.delta
    # Enough draws that no failure among them bounds the probability below delta.
    solves = budget(q, min(10 * SOLVES, math.ceil(1.25 * math.log(2 * len(q.at) / MISS_RATE) / delta)))
    # A data set that is solved is only compared. One that is interpolated from needs every digit.
    solve, solve_finely = (partial(tabulate, q.but(rtol=rtol), each) for rtol in (min(10 * q.rtol, 0.01), q.rtol))
    if (few := listed(n, probabilities, 80 if q.scenario.dimension == 1 else 12)) is not None:
        return few, solve(few.counts), 0, "summed over all"
    vectors = listed(n, probabilities, INTERPOLATED_VECTORS, negligible=delta * q.rtol / 100)
    if allows_fractions(q) and q.on_grid and 5 ** (len(probabilities) - 1) <= solves:
        targets = vectors or drawn(q, INTERPOLATED_VECTORS)
        most = min(max(solves, SOLVES), len(targets.counts))
        table = interpolated(solve_finely, targets.counts, most, 100 * q.rtol)
        if table is not None:
            return targets, table, 0 if vectors else INTERPOLATED_VECTORS, "interpolated to"
    if vectors is not None and len(vectors.counts) <= 4 * solves:
        return vectors, solve(vectors.counts), 0, "summed over"
    sample = drawn(q, solves)
    return sample, solve(sample.counts), solves, "solved on"


@quantity("failure", "expression", "expression")
def _failure(q: Quantities, first: sde.Node, second: sde.Node) -> Estimate:
    """The probability, over data sets of size n from the population, that the first expression exceeds the second."""
    leaves = tuple(dict.fromkeys(leaf for tree in (first, second) for leaf in compiled(tree).leaves))
    varying = tuple(filter(_uses_data, leaves))
    known = {
        leaf: q.leaf(leaf) for leaf in leaves if leaf not in varying
    }  # first, so that a failed hypothesis is quick
    if not varying:
        left, right = q.evaluate(first), q.evaluate(second)
        return Estimate.between(left.value > right.value, left.low > right.high, left.high > right.low)

    def each(q: Quantities) -> Estimate:
        solve_together(q, varying)
        return Estimate.stack([q.leaf(leaf).broadcast(q.at.shape) for leaf in varying])

    key = ("failure", varying, q.cautious)
    vectors, table, draws, method = q.cached(key, partial(_table, each=each))
    over_data = q.but(known=known | {leaf: table[:, index] for index, leaf in enumerate(varying)})
    left, right = (over_data.evaluate(tree).broadcast(table[:, 0].value.shape) for tree in (first, second))
    unknown = np.isnan(left.value) | np.isnan(right.value)
    value, low, high = (
        vectors.weights @ fails
        for fails in (left.value > right.value, left.low > right.high, (left.high > right.low) | unknown)
    )
    if draws:
        low = clopper_pearson(np.rint(low * draws), draws, MISS_RATE / len(q.at))[0]
        high = clopper_pearson(np.rint(high * draws), draws, MISS_RATE / len(q.at))[1]
    _report(q, left[:, -1] / right[:, -1], vectors, draws, method)
    return Estimate.between(value, low * (1 - 1e-11), np.minimum(high * (1 + 1e-11) + vectors.skipped, 1.0))


def _quantile(values: Array, weights: Array, tail: float) -> float:
    """The least r that is exceeded with probability at most `tail`."""
    if tail < 0:
        return math.inf
    order = np.argsort(-values)
    above = np.searchsorted(np.cumsum(weights[order]), tail * (1 + 1e-12), side="right")
    return float(values[order][min(int(above), len(values) - 1)])


def _report(q: Quantities, ratio: Estimate, vectors: CountVectors, draws: int, method: str) -> None:
    """The failure probability is usually 0, so the quantile of first/second is what says how tight the bound is."""
    delta, weights = q.scenario.delta, vectors.weights
    values, lows, highs = (np.nan_to_num(part, nan=0.0, posinf=np.inf, neginf=-np.inf) for part in ratio.parts)
    fewest: Any = delta - vectors.skipped
    most: Any = delta
    if draws:
        low, high = clopper_pearson(np.arange(draws + 1.0), draws, MISS_RATE)
        fewest, most = (np.sum(high <= delta) - 1) / draws, np.sum(low <= delta) / draws
    quantile = _quantile(values, weights, delta)
    with np.errstate(invalid="ignore"):
        error = np.fmax(_quantile(highs, weights, fewest) - quantile, quantile - _quantile(lows, weights, most))
    sets = f"{draws:,} sampled data sets" if draws else f"{len(weights):,} count vectors"
    q.notes.details |= {"quantile": quantile, "quantile_error": float(np.nan_to_num(error, nan=np.inf, posinf=np.inf))}
    q.notes.details |= {"largest_rho": float(values.max()), "method": f"{method} {sets}"}
    q.notes.remarks[f"at the horizon the {1 - delta:.4g} quantile of error/radius is {quantile:.3g}"] = None
