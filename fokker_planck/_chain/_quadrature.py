"""Quadrature over a box for an integrand that jumps where some functions change sign.

Without jumps the trapezoid rule converges fastest. With them, each line is cut into Gauss panels that end at the jumps.
"""

from collections.abc import Sequence

import numpy as np

import sde
from fokker_planck._axis import Array
from fokker_planck._quadrature import find_roots

_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(6)
PANEL = 3.0  # width of a Gauss panel, in units of the spacing
NO_CUTS = np.empty(0)
_SHIFTS = (0.382, 0.293, 0.449)  # no small multiple or sum of these is whole, so every alias changes phase


def quadrature(
    box: Array,
    spacing: Array,
    kinks: Sequence[sde.Field],
    shifted: bool = False,
    *,
    walls: bool = False,
    cuts: Array = NO_CUTS,
) -> tuple[Array, Array]:
    """Points [axis, point] and weights, for an integrand that dies out at the faces of the box unless they are `walls`.

    An axis of zero width is one point of weight 1.
    The `shifted` rule is as good as the plain one and shares no point with it, so their difference shows the error.
    In one dimension, panels end at the `cuts` too.
    """
    points, weights = np.empty((0, 1)), np.ones(1)
    for axis, (low, high) in enumerate(box):
        roots = roots_along(kinks, points, box, spacing[axis])
        if len(cuts):
            roots = np.hstack([roots, cuts[None]])
        nodes, shares = rule(low, high, spacing[axis], roots, _SHIFTS[axis] * shifted, walls)
        products = weights[:, None] * shares
        line, place = np.nonzero(products)
        points = np.vstack([points[:, line], np.broadcast_to(nodes, products.shape)[line, place]])
        weights = products[line, place]
    return points, weights


def rule(
    low: float, high: float, spacing: float, roots: Array, shift: float = 0, walls: bool = False
) -> tuple[Array, Array]:
    """Increasing nodes and their weights, [line or 1, node], on lines with the given roots."""
    if low == high:
        return np.full((1, 1), low), np.ones((1, 1))
    if not roots.size and not walls:
        nodes = (low + spacing * (np.arange(round((high - low) / spacing) + 1) + shift))[None]
        return nodes, np.full(nodes.shape, spacing)
    edges = np.append(np.maximum(np.arange(low - shift * PANEL * spacing, high, PANEL * spacing), low), high)
    edges = np.sort(np.hstack([np.broadcast_to(edges, (len(roots), len(edges))), np.fmin(roots, high)]), axis=1)
    half = np.diff(edges, axis=1)[..., None] / 2
    nodes = edges[:, :-1, None] + half * (1 + _GAUSS_NODES)
    return nodes.reshape(len(roots), -1), (half * _GAUSS_WEIGHTS).reshape(len(roots), -1)


def roots_along(kinks: Sequence[sde.Field], lines: Array, box: Array, spacing: float) -> Array:
    """Where the kinks change sign along the next axis, [line, root], padded with NaN."""
    axis, count = lines.shape
    # A kink that depends on a later axis is met there; along this one it leaves the inner integral smooth.
    later = [b for b in range(axis + 1, len(box)) if box[b, 0] < box[b, 1]]
    kinks = [kink for kink in kinks if all(kink.derivative(b).is_zero for b in later)]
    if not kinks or box[axis, 0] == box[axis, 1]:
        return np.empty((1, 0))
    samples = np.linspace(box[axis, 0], box[axis, 1], int(np.ptp(box[axis]) / spacing * (4 if count == 1 else 1)) + 2)
    rest = box[axis + 1 :, 0]
    columns = [np.empty((count, 0))]
    for kink in kinks:
        line, cell = np.nonzero(np.diff(kink(*lines[:, :, None], samples[None], *rest) > 0, axis=1))
        if not len(line):
            continue
        root = find_roots(lambda x, i, kink=kink: kink(*lines[:, i], x, *rest), samples[cell], samples[cell + 1], line)
        rank = np.arange(len(line)) - np.searchsorted(line, line)
        columns.append(np.full((count, rank.max() + 1), np.nan))
        columns[-1][line, rank] = root
    return np.hstack(columns)
