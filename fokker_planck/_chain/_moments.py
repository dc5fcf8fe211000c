"""A few weighted gradients that stand in for every possible batch, by having the same moments.

With y = exp(u . g / b) - 1 for each example, the generating function of the batch's mean gradient is
sum_r b!/(b - r)! * mean(y)^r / r! with replacement, and sum_r b!/(b - r)! * (n - r)!/n! * e_r(y) without, where e_r is
the elementary symmetric polynomial. Each y is of first order in u, so the cost depends on neither b nor n.
"""

from functools import cache, reduce
from itertools import product
from math import comb, factorial
from operator import add

import numpy as np
from numpy.polynomial import chebyshev

import sde
from fokker_planck._axis import Array, Indices
from fokker_planck._chain._batches import Batches
from fokker_planck._chain._lattice import grid_points

MOST_ORDERS = {1: 26, 2: 16, 3: 8}  # by dimension; beyond these, round-off or cost takes over
MATCHED_DEVIATIONS = 4.0  # the nodes span this much; exact moments take care of the rare batches beyond
_BLOCK = 256


def likely_range(gradients: Array, batches: Batches, deviations: float = 8.0) -> list[Array]:
    """The least and greatest mean, [axis, point], of the likely batches from gradients[row, axis, point].

    By Bernstein's inequality, the others are about as rare as that many standard deviations of a Gaussian.
    """
    low, high = gradients.min(axis=0), gradients.max(axis=0)
    if batches.size < deviations:
        return [low, high]
    mean = np.tensordot(batches.data[:-1], gradients, 1)
    variance = np.tensordot(batches.data[:-1], (gradients - mean) ** 2, 1)
    reach = deviations * np.sqrt(variance / batches.size) + (high - low) * deviations**2 / (6 * batches.size)
    reach += abs(batches.change[:-1]).sum() * (high - low)
    return [np.maximum(low, mean - reach), np.minimum(high, mean + reach)]


def order_needed(phase: float, accuracy: float) -> int:
    """The number of Chebyshev nodes that interpolate exp(i phase c) on [-1, 1]."""
    order, error = 1, phase
    while error > accuracy and order < 100:
        order, error = order + 1, error * phase / (2 * order + 2)
    return order


def matched(gradients: Array, batches: Batches, order: int) -> tuple[Array, Array, Array]:
    """Gradients [move, axis, point], their weights [move, point] for the first data set, and the last's excess."""
    low, high = likely_range(gradients, batches, MATCHED_DEVIATIONS)
    centre, half = (low + high) / 2, (high - low) / 2
    scaled = (gradients - centre) / (np.where(half > 0, half, 1.0) * batches.size)
    powers, triples, surjections, nodes, to_weights = _tables(order, len(centre))
    series, change = (_one_example(scaled, shares[:-1], powers) for shares in (batches.data, batches.change))

    def weights(along: float) -> Array:
        """For the data set that far along the line from the first to the last."""
        inverse_n = 0.0 if batches.replacement else batches.data[-1] + along * batches.change[-1]
        return to_weights @ _generating(series + along * change, surjections, triples, inverse_n, batches.size)

    own = weights(0)
    gap = np.zeros_like(own)
    if batches.change.any():
        # A tiny change of the data is exaggerated and the result scaled back, so that subtracting loses no digits.
        boost = max(1.0, 2e-5 / (batches.size * abs(batches.change).max()))
        gap = (weights((1 + boost) / 2) - (own if boost == 1 else weights((1 - boost) / 2))) / boost
    return centre + half * nodes.T[:, :, None], own, gap


@sde.compiled(fastmath={"contract"})
def _one_example(gradients: Array, shares: Array, powers: Indices) -> Array:
    """The series [term, point] of the sum over rows of share * exp(u . gradient)."""
    _, dimension, count = gradients.shape
    series, taylor = np.zeros((len(powers), count)), np.ones((3, powers.max() + 1, _BLOCK))
    for first in range(0, count, _BLOCK):
        width = min(_BLOCK, count - first)
        for row in np.flatnonzero(shares):
            for axis in range(dimension):
                values = gradients[row, axis, first:]
                for k in range(1, taylor.shape[1]):
                    for i in range(width):
                        taylor[axis, k, i] = taylor[axis, k - 1, i] * values[i] * (1 / k)
            for term in range(len(powers)):
                out, x = series[term, first:], taylor[0, powers[term, 0]]
                y, z = taylor[1, powers[term, min(1, dimension - 1)]], taylor[2, powers[term, -1]]
                for i in range(width):
                    out[i] += shares[row] * x[i] * y[i] * z[i]
    return series


@cache
def _tables(order: int, dimension: int) -> tuple[Indices, Indices, Array, Array, Array]:
    """Series terms, their products, y^k in terms of exp, the nodes, and the map from a series to weights on them."""
    powers = [power for power in product(range(order), repeat=dimension) if sum(power) < order]
    place = {power: i for i, power in enumerate(powers)}
    triples = [
        (place[a], place[b], place[tuple(map(add, a, b, strict=True))], sum(a), sum(b))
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


@sde.compiled()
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
