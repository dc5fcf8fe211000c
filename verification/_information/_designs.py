"""Joint laws of what is known, which is conditioned on, and of the data set's count vector.

A law depends on its data only through their counts, so whole families of samples, supersamples and subsets collapse
into one entry here.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from verification._quantities import NotApplicable
from verification._quantities._count_vectors import Array, CountVectors, listed

NEGLIGIBLE = 1e-15
MOST_ENTRIES = 400_000


class Design(NamedTuple):
    """One entry for each value of what is known and of the hidden part of the data."""

    known: NDArray[np.int64]  # labels from 0
    counts: Array  # [entry, point], of the data set that results
    weights: Array


def count_vectors(size: int, probabilities: Array, limit: int, what: str) -> CountVectors:
    vectors = listed(size, probabilities, limit, NEGLIGIBLE) if len(probabilities) <= limit else None
    if vectors is None:
        raise NotApplicable(f"exact information needs a sum over {what}, and there are over {limit:,} of them")
    return vectors


def labels(rows: Array) -> NDArray[np.int64]:
    """Equal rows get equal numbers, from 0."""
    codes = np.zeros(len(rows), np.int64)
    for column in rows.T.astype(np.int64):
        codes = np.unique(codes * (column.max() + 1) + column, return_inverse=True)[1]
    return codes


def hidden_examples(size: int, probabilities: Array) -> Design:
    """Examples about which nothing is known."""
    vectors = count_vectors(size, probabilities, MOST_ENTRIES, "count vectors")
    return Design(np.zeros(len(vectors.counts), np.int64), vectors.counts, vectors.weights)


def hidden_bits(size: int, probabilities: Array) -> Design:
    """Pairs of examples that are known, except for which of the two was chosen."""
    m = len(probabilities)
    vectors = count_vectors(size, np.outer(probabilities, probabilities).ravel(), MOST_ENTRIES, "kinds of supersample")
    pairs = vectors.counts.reshape(-1, m, m)  # [entry, chosen, left out]
    unordered = (pairs + pairs.swapaxes(1, 2))[(slice(None), *np.triu_indices(m))]
    return Design(labels(unordered), pairs.sum(axis=2), vectors.weights)


def with_known_examples(design: Design, size: int, probabilities: Array) -> Design:
    """The design joined by `size` more examples, all of them known."""
    rest = count_vectors(size, probabilities, max(MOST_ENTRIES // len(design.weights), 1), "the other examples' counts")
    known = design.known + (design.known.max() + 1) * np.arange(len(rest.counts))[:, None]
    counts = design.counts + rest.counts[:, None]
    return Design(known.ravel(), counts.reshape(known.size, -1), np.outer(rest.weights, design.weights).ravel())
