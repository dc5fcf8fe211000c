"""The multinomial law of a data set's counts: listed in full, or as a Gauss rule."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, xlog1py, xlogy

Array = NDArray[np.float64]


class CountVectors(NamedTuple):
    counts: Array  # [vector, point]
    weights: Array
    skipped: float = 0.0  # the probability of the vectors left out


def stick_shares(counts: Array) -> Array:
    """Each count as a share of itself and the later ones; NaN where those are all zero."""
    remaining = np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]
    with np.errstate(invalid="ignore"):
        return (counts / remaining)[..., :-1]


def from_stick_shares(shares: Array, n: int) -> Array:
    left = np.cumprod(np.hstack([np.ones((len(shares), 1)), 1 - shares]), axis=1)
    return n * left * np.hstack([shares, np.ones((len(shares), 1))])


def listed(n: int, probabilities: Array, limit: int, negligible: float = 0.0) -> CountVectors | None:
    """Every count vector, less some of total probability at most `negligible`; None if over `limit` remain."""
    counts, weights, skipped = np.zeros((1, 0)), np.ones(1), 0.0
    for share in stick_shares(probabilities):
        left = n - counts.sum(axis=1)
        reach = 9 * np.sqrt(left * share * (1 - share)) + 30 if negligible else left  # Bernstein: under 1e-17 beyond
        first, last = np.maximum(np.floor(left * share - reach), 0), np.minimum(np.ceil(left * share + reach), left)
        lengths = (last - first + 1).astype(int)
        if lengths.sum() > (20 * limit if negligible else limit):
            return None
        parent = np.repeat(np.arange(len(counts)), lengths)
        count = first[parent] + np.arange(len(parent)) - (np.cumsum(lengths) - lengths)[parent]
        rest = left[parent] - count
        log_choices = gammaln(count + rest + 1) - gammaln(count + 1) - gammaln(rest + 1)
        chances = np.exp(log_choices + xlogy(count, share) + xlog1py(rest, -share))
        weights = weights[parent] * chances / np.bincount(parent, chances)[parent]
        order = np.argsort(weights)
        dropped = np.cumsum(weights[order]) < negligible / len(probabilities)
        kept = np.sort(order[~dropped])
        if len(kept) > limit:
            return None
        skipped += weights[order[dropped]].sum()
        counts, weights = np.column_stack([counts[parent[kept]], count[kept]]), weights[kept]
    return CountVectors(np.column_stack([counts, n - counts.sum(axis=1)]), weights, float(skipped))


def gauss_rule(n: int, probabilities: Array, order: int) -> CountVectors | None:
    """Fractional counts and weights that average every polynomial of degree below 2 * order exactly.

    It is the product of the successive binomials' Gauss rules, by the Krawtchouk recurrence. None if n is too small.
    """
    counts, weights, k = np.zeros((1, 0)), np.ones(1), np.arange(order)
    for share in stick_shares(probabilities):
        left = n - counts.sum(axis=1, keepdims=True)
        if left.min() < order:
            return None
        jacobi = np.zeros((len(counts), order, order))
        jacobi[:, k, k] = k * (1 - 2 * share)
        jacobi[:, k[1:], k[:-1]] = np.sqrt(k[1:] * (left - k[:-1]) * share * (1 - share))
        offsets, vectors = np.linalg.eigh(jacobi)
        counts = np.column_stack([np.repeat(counts, order, axis=0), (left * share + offsets).ravel()])
        weights = (weights[:, None] * vectors[:, 0] ** 2).ravel()
    return CountVectors(np.maximum(np.column_stack([counts, n - counts.sum(axis=1)]), 0.0), weights)
