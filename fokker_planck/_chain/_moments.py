"""A few weighted gradients that stand in for every possible batch, by having the same moments.

With y = exp(u . g / b) - 1 for each example, the generating function of the batch's mean gradient is
sum_r b!/(b - r)! * mean(y)^r / r! with replacement, and sum_r b!/(b - r)! * (n - r)!/n! * e_r(y) without, where e_r is
the elementary symmetric polynomial. Each y is of first order in u, so the cost depends on neither b nor n.
"""

from __future__ import annotations

from functools import cache, reduce
from itertools import product
from math import comb, factorial, prod
from operator import add

import numba
import numpy as np
from numpy.polynomial import chebyshev

from fokker_planck._axis import Array, Indices
from fokker_planck._chain._batches import Batches
from fokker_planck._chain._lattice import grid_points

MOST_ORDERS = {1: 26, 2: 16, 3: 8}  # by dimension; beyond these, round-off or cost takes over


def likely_range(gradients: Array, batches: Batches) -> list[Array]:
    """The least and greatest mean, [axis, point], of all but 1e-14 of the batches from gradients[row, axis, point]."""
    low, high = gradients.min(axis=0), gradients.max(axis=0)
    if batches.size <= 16:
        return [low, high]
    counts = np.array(batches.counts, float)
    means = np.tensordot(counts / counts.sum(axis=1, keepdims=True), gradients, 1)
    reach = 4 * (high - low) / np.sqrt(batches.size)  # Hoeffding's inequality
    return [np.maximum(low, means.min(axis=0) - reach), np.minimum(high, means.max(axis=0) + reach)]


def order_needed(phase: float, accuracy: float) -> int:
    """The number of Chebyshev nodes that interpolate exp(i phase c) on [-1, 1]."""
    order, error = 1, phase
    while error > accuracy and order < 100:
        order, error = order + 1, error * phase / (2 * order + 2)
    return order


def matched(gradients: Array, batches: Batches, order: int) -> tuple[Array, Array, Array]:
    """Gradients [move, axis, point], their weights [move, point] under the first data set, and the last's minus those."""
    low, high = likely_range(gradients, batches)
    centre, half = (low + high) / 2, (high - low) / 2
    scaled = (gradients - centre) / (np.where(half > 0, half, 1.0) * batches.size)
    powers, triples, surjections, nodes, to_weights = _tables(order, len(centre))
    taylor = np.cumprod([np.ones_like(scaled)] + [scaled / k for k in range(1, order)], axis=0)
    series = np.array([prod(taylor[k, :, axis] for axis, k in enumerate(power)) for power in powers])

    def weights(data: Array) -> Array:
        inverse_n = 0.0 if batches.replacement else data[-1]
        return to_weights @ _generating(data[:-1] @ series, surjections, triples, inverse_n, batches.size)

    first, last = (
        [count / sum(counts) for count in (*counts, 1)] for counts in (batches.counts[0], batches.counts[-1])
    )
    data, change = np.array(first, float), np.array([b - a for a, b in zip(first, last, strict=True)], float)
    own = weights(data)
    gap = np.zeros_like(own)
    if change.any():
        # A tiny change of the data is exaggerated and the result scaled back, so that subtracting loses no digits.
        boost = max(1.0, 2e-5 / (batches.size * abs(change).max()))
        gap = (weights(data + change * (1 + boost) / 2) - weights(data + change * (1 - boost) / 2)) / boost
    return centre + half * nodes.T[:, :, None], own, gap


@cache
def _tables(order: int, dimension: int) -> tuple[Indices, Indices, Array, Array, Array]:
    """Series terms, their products, y^k in terms of exp, the nodes, and the map from a series to weights on them."""
    powers = [power for power in product(range(order), repeat=dimension) if sum(power) < order]
    place = {power: i for i, power in enumerate(powers)}
    triples = [
        (place[a], place[b], place[tuple(map(add, a, b))], sum(a), sum(b))
        for a, b in product(powers, repeat=2)
        if sum(a) + sum(b) < order
    ]
    surjections = [
        [sum((-1) ** (k - j) * comb(k, j) * j ** sum(power) for j in range(k + 1)) for power in powers]
        for k in range(order)
    ]
    nodes = chebyshev.chebpts1(order)
    rows = [np.pad(chebyshev.cheb2poly(np.eye(k + 1)[k]), (0, order - k - 1)) for k in range(order)]
    to_chebyshev = np.array(rows) * [float(factorial(k)) for k in range(order)]
    to_nodes = np.linalg.inv(chebyshev.chebvander(nodes, order - 1)).T
    kept = np.ravel_multi_index(np.transpose(powers), (order,) * dimension)
    to_weights = reduce(np.kron, [to_nodes] * dimension)[:, kept]
    to_weights = to_weights @ reduce(np.kron, [to_chebyshev] * dimension)[np.ix_(kept, kept)]
    points = grid_points([nodes] * dimension)
    return np.array(powers), np.array(triples), np.array(surjections, float), points, to_weights


@numba.njit(cache=True, nogil=True)
def _generating(moments: Array, surjections: Array, triples: Indices, inverse_n: float, size: int) -> Array:
    """The series [term, point] for a batch from that for one example, by Newton's identities."""
    symmetric = np.zeros((min(len(surjections), size + 1), *moments.shape))  # e_r / n^r
    symmetric[0, 0] = 1.0
    total, factor = symmetric[0].copy(), 1.0
    for r in range(1, len(symmetric)):
        for k in range(1, r + 1 if inverse_n else 2):
            for a, b, c, degree_a, degree_b in triples:
                if degree_a >= r - k and degree_b >= k:
                    weight = (-inverse_n) ** (k - 1) * surjections[k, b] / r
                    for point in range(moments.shape[1]):
                        symmetric[r, c, point] += weight * symmetric[r - k, a, point] * moments[b, point]
        factor *= (size - r + 1) / (1 - (r - 1) * inverse_n)
        total += factor * symmetric[r]
    return total
