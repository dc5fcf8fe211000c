"""A quantity at many count vectors from a few solves: it is analytic in the counts, so a Chebyshev series is short."""

import itertools
from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from verification._quantities._count_vectors import Array, from_stick_shares, stick_shares
from verification._quantities._estimate import Estimate


def interpolated(solve: Callable[[Array], Estimate], counts: Array, budget: int, rtol: float) -> Estimate | None:
    """`solve(counts)`, whose first axis is the count vector; None if `budget` solves do not reach `rtol`."""
    shares = stick_shares(counts)
    axes = shares.shape[1]
    if not axes or 5**axes > budget or np.isnan(shares).all(axis=0).any():
        return None
    low, high = np.nanmin(shares, axis=0), np.nanmax(shares, axis=0)
    positions = np.nan_to_num(2 * (shares - low) / np.maximum(high - low, 1e-300) - 1)
    for size in (5, 9, 17, 33, 65):  # nested, so that each level reuses the solves of the last
        if size**axes > budget:
            break
        nodes = -np.cos(np.pi * (np.arange(size) / (size - 1)))
        grid = np.array(list(itertools.product(nodes, repeat=axes)))
        known = solve(from_stick_shares(np.clip(low + (high - low) * (grid + 1) / 2, 0, 1), round(counts[0].sum())))
        if not np.isfinite(known.error).all() or not np.isfinite(known.value).all():
            return None
        to_series = np.linalg.inv(chebvander(nodes, size - 1))
        series = np.tensordot(reduce(np.kron, [to_series] * axes), known.value, 1)
        degrees = np.array(list(itertools.product(range(size), repeat=axes))).max(axis=1)
        last, earlier = (np.abs(series[(size - 1 - degrees) // 2 == k]).sum(axis=0) for k in (0, 1))
        # Coefficients fall geometrically, so what is cut off is about last^2 / earlier; allow four times that.
        truncation = 2 * last * (1 if size == 5 else np.minimum(4 * last / np.maximum(earlier, 1e-300), 1))
        if (truncation <= rtol * np.abs(known.value).max(axis=0) + known.error.max(axis=0)).all():
            weights = np.ones((len(counts), 1))
            for position in positions.T:
                along = chebvander(position, size - 1) @ to_series
                weights = (weights[:, :, None] * along[:, None, :]).reshape(len(counts), -1)
            error = np.tensordot(np.abs(weights), known.error, 1) + truncation
            return Estimate.of(np.tensordot(weights, known.value, 1), error)
    return None
