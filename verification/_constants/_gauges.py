"""Convex functions that turn the entries of a value, gradient or Hessian into the number to be maximised.

Each maps enclosures [entry, 2, box] to an enclosure [2, box]. Convexity is what lets branch and bound look only at the
corners of a linearised box.
"""

from collections.abc import Callable
from math import isqrt

import numpy as np

from verification._constants._supremum import Array

Gauge = Callable[[Array], Array]


def value(entries: Array) -> Array:
    return entries[0]


def minus_value(entries: Array) -> Array:
    return -entries[0, ::-1]


def norm(entries: Array) -> Array:
    low, high = entries[:, 0], entries[:, 1]
    sizes = np.array([np.maximum(np.maximum(low, -high), 0.0), np.maximum(-low, high)])
    return np.hypot.reduce(sizes, axis=1)


def top_eigenvalue(entries: Array) -> Array:
    """Of the symmetric matrix whose upper triangle is `entries`, row by row."""
    size = isqrt(2 * len(entries))
    rows, columns = np.triu_indices(size)
    diagonal, coupling = entries[rows == columns], entries[rows != columns]
    top = diagonal.max(axis=0)
    reach = norm(coupling)[1] if size > 1 else np.zeros(1)
    ends = np.array([top[0], top[1] + np.sqrt(2) * reach])
    boxes = np.flatnonzero((reach > 0) & (np.abs(ends) < 1e150).all(axis=0))
    if not boxes.size:
        return ends
    # Raising a hugely negative diagonal entry hardly moves the answer, and keeps its round-off out of it.
    floor = top[:, boxes] - 1e7 * reach[boxes]
    matrices = np.zeros((2, boxes.size, size, size))
    matrices[..., rows, columns] = entries[..., boxes].mean(axis=1).T
    matrices[..., range(size), range(size)] = np.maximum(diagonal[..., boxes], floor).transpose(1, 2, 0)
    eigenvalues = np.linalg.eigvalsh(matrices, UPLO="U")
    doubt = np.linalg.norm(np.diff(coupling[..., boxes], axis=1)[:, 0], axis=0) / np.sqrt(2 if size > 2 else 4)
    doubt = doubt + 1e-15 * size * np.abs(eigenvalues).max(axis=-1)
    doubt[0] += np.where((diagonal[:, 0, boxes] < floor[0]).any(axis=0), 2e-7 * reach[boxes], 0.0)
    ends[0, boxes] = np.maximum(ends[0, boxes], eigenvalues[0, :, -1] - doubt[0])
    ends[1, boxes] = np.minimum(ends[1, boxes], eigenvalues[1, :, -1] + doubt[1])
    return ends


def minus_bottom_eigenvalue(entries: Array) -> Array:
    return top_eigenvalue(-entries[:, ::-1])
