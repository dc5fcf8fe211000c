"""The lowest eigenvalues of the generator on one mesh, with the error that the eigensolver adds."""

import warnings
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigs, eigsh, lobpcg

from fokker_planck._axis import Array, along
from fokker_planck._equilibrium._elements import Elements, factorised

_EPSILON = np.finfo(float).eps


def _shift_invert(matrix: Any, elements: Elements, beta: float) -> dict[str, Any]:
    size = matrix.shape[0]
    shift = 100 / (beta * max(np.ptp(axis.breaks) for axis in elements.axes) ** 2)  # of the order of the lowest rates
    inverse = LinearOperator((size, size), factorised(matrix + shift * sparse.eye_array(size)).solve, dtype=float)
    return {"sigma": -shift, "OPinv": inverse, "v0": np.random.default_rng(size).normal(size=size)}


def reversible_spectrum(elements: Elements, beta: float, count: int, tolerance: float) -> tuple[Array, Array]:
    root = elements.witten(beta)
    matrix = root.T @ root
    # Spare vectors give round-off the time to bring out every copy of a repeated rate.
    wanted = min(count + 8, matrix.shape[0] - 2)
    if len(elements.axes) < 3:
        vectors = eigsh(matrix, wanted, tol=tolerance, **_shift_invert(matrix, elements, beta))[1]
    else:
        vectors, tolerance = _without_factorising(matrix.tocsr(), elements, count, tolerance)
    # Singular values keep the digits of a rate of 1e-16, which the eigenvalues of the product lose.
    singular = np.linalg.svd(root @ vectors, compute_uv=False)[::-1][:count]
    noise = 8 * _EPSILON * np.linalg.norm(abs(root) @ abs(vectors), axis=0).max()
    return singular**2, (2 * singular + noise) * noise + tolerance * singular[-1] ** 2


def _without_factorising(matrix: Any, elements: Elements, count: int, tolerance: float) -> tuple[Array, float]:
    """LOBPCG, preconditioned by the sum of the three operators along the lines through the calmest node.

    Returns the vectors, and their largest residual relative to the largest rate.
    """
    shape = tuple(len(axis.nodes) for axis in elements.axes)
    calm, numbers = np.unravel_index(matrix.diagonal().argmin(), shape), np.arange(matrix.shape[0]).reshape(shape)
    lines = [numbers[(*calm[:k], slice(None), *calm[k + 1 :])] for k in range(3)]
    rates, bases = zip(*(np.linalg.eigh(matrix[line][:, line].toarray()) for line in lines), strict=True)
    separable = reduce(np.add.outer, [each - each[0] for each in rates])
    lowest = np.argsort(separable, axis=None)[: count + 3]
    scale = separable.flat[lowest[-1]]

    def transformed(vectors: Array, transpose: bool) -> Array:
        vectors = vectors.reshape(*shape, -1)
        for k, basis in enumerate(bases):
            vectors = along(basis.T if transpose else basis, vectors, k)
        return vectors.reshape(matrix.shape[0], -1)

    def precondition(vectors: Array) -> Array:
        return transformed(transformed(vectors, True) / (separable.reshape(-1, 1) + 3 * scale), False)

    start = precondition(precondition(np.random.default_rng(0).normal(size=(matrix.shape[0], len(lowest)))))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the residuals go into the error
        values, vectors = lobpcg(matrix, start, M=precondition, tol=tolerance * scale / 4, maxiter=150, largest=False)
    order = np.argsort(values)
    values, vectors = values[order], vectors[:, order]
    residual = np.linalg.norm(matrix @ vectors[:, :count] - vectors[:, :count] * values[:count], axis=0).max()
    return vectors, residual / values[count - 1]


def general_spectrum(
    elements: Elements, beta: float, count: int, tolerance: float
) -> tuple[NDArray[np.complex128], Array]:
    matrix = sparse.diags_array(1 / elements.mass) @ elements.generator(beta)
    # The search finds the smallest moduli. It takes many, to include modes that turn fast and decay slowly.
    wanted = max(min(3 * count + 20, matrix.shape[0] // 4), count)
    tolerance = max(tolerance, 1e-11)
    spectrum = eigs(matrix, wanted, tol=tolerance, return_eigenvectors=False, **_shift_invert(matrix, elements, beta))
    spectrum = spectrum[np.argsort(spectrum.real)][:count]
    return spectrum, 8 * _EPSILON * np.median(abs(matrix.diagonal())) + tolerance * abs(spectrum)
