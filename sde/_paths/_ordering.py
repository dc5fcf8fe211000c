"""An order of points in which any run of consecutive points is a compact cell."""

import numpy as np
from numpy.typing import NDArray


def neighbour_order(points: NDArray[np.float64]) -> NDArray[np.intp]:
    """Sort points[path, coordinate] along a Z-order curve through their ranks on the principal axes."""
    size, dimension = points.shape
    if dimension == 1:
        return np.argsort(points[:, 0])
    centred = points - points.mean(axis=0)
    centred /= np.maximum(np.abs(centred).mean(axis=0), 1e-300)
    _, axes = np.linalg.eigh(np.einsum("pi,pj->ij", centred, centred))
    bits = 12
    levels = np.arange(1 << bits)
    spread = sum(((levels >> bit) & 1) << (dimension * bit) for bit in range(bits))
    by_rank = np.asarray(spread)[(np.arange(size) << bits) // size]
    keys = np.zeros(size, np.int64)
    for axis in range(dimension):
        keys[np.argsort(np.einsum("pi,i->p", centred, axes[:, axis]))] += by_rank << axis
    return np.argsort(keys)
