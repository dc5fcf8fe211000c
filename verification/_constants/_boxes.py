"""Boxes in R^d, as arrays [coordinate, 2, box] whose ends may be infinite, and how to divide them."""

from collections.abc import Sequence

import numpy as np

from verification._constants._supremum import Array, Indices

WHOLE_LINE = np.array([[-np.inf], [np.inf]])
FARTHEST = 1e30  # a tail that starts beyond this is not divided
_STRIDE = 1e3  # dividing a tail moves its start outwards by this factor


def first_edges(dimension: int) -> Array:
    """Edges that cover R in cells that grow geometrically; fewer of them when there are more axes."""
    outwards = np.geomspace(0.25, 64.0, {1: 17, 2: 5}.get(dimension, 2))
    return np.concatenate([[-np.inf], -outwards[::-1], [0.0], outwards, [np.inf]])


def grid(edges: Sequence[Array]) -> Array:
    """All the cells between the given edges of each axis."""
    cells = np.indices([len(axis) - 1 for axis in edges]).reshape(len(edges), -1 if edges else 1)
    boxes = [[axis[cell], axis[cell + 1]] for axis, cell in zip(edges, cells, strict=True)]
    return np.array(boxes).reshape(len(edges), 2, cells.shape[1])


def _finite(boxes: Array) -> tuple[Array, Array]:
    low, high = boxes[:, 0], boxes[:, 1]
    return np.where(low == -np.inf, high * _STRIDE, low), np.where(high == np.inf, low * _STRIDE, high)


def centres(boxes: Array) -> Array:
    """A point [coordinate, box] of each box; a far one for a tail."""
    low, high = _finite(boxes)
    return low / 2 + high / 2


def around(points: Array) -> Array:
    """Boxes a few ulp wide, so that a point exactly on a kink does not show a value of its own."""
    margin = 4e-16 * np.abs(points) + 1e-100
    return np.stack([points - margin, points + margin], axis=1)


def is_divisible(boxes: Array) -> np.ndarray:
    low, high = _finite(boxes)
    size = np.maximum(-low, high)
    return np.logical_and((high - low > 1e-14 * size + 1e-30).any(axis=0), (size < FARTHEST).all(axis=0))


def divide(boxes: Array, pieces: int) -> tuple[Array, Indices]:
    """Cut every axis into pieces, geometrically where it spans several scales. Also gives each new box's parent."""
    low, high = (ends[..., None] for ends in _finite(boxes))
    share = np.linspace(0.0, 1.0, pieces + 1)
    ratio = high / low
    spans_scales = (low * high > 0) & ((ratio > 4) | (ratio < 0.25))
    edges = np.where(spans_scales, low * np.abs(ratio) ** share, low + (high - low) * share)
    edges[..., 0], edges[..., -1] = boxes[:, 0], boxes[:, 1]
    dimension, _, count = boxes.shape
    cells = np.indices((pieces,) * dimension).reshape(dimension, pieces**dimension)
    children = [[axis[:, cell], axis[:, cell + 1]] for axis, cell in zip(edges, cells, strict=True)]
    parents = np.repeat(np.arange(count), pieces**dimension)
    return np.array(children).reshape(dimension, 2, parents.size), parents
