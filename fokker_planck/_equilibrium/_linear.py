"""Affine drifts, whose stationary law and decay rates have closed forms."""

from functools import cache

import numpy as np

import sde
from fokker_planck._axis import Array


def affine_drift(process: sde.Diffusion) -> tuple[Array, Array] | None:
    """(A, b) if the drift is A x + b on all of space. Refuses one that has no stationary law."""
    rows = [] if process.domain else [component.quadratic() for component in process.drift]
    affine = [row[1:] for row in rows if row is not None and not row[0].any()]
    if len(affine) < process.dimension:
        return None
    matrix, force = map(np.array, zip(*affine, strict=True))
    if (growth := np.linalg.eigvals(matrix).real.max()) >= -1e-15 * abs(matrix).max():
        raise sde.InputError(
            f"there is no stationary law: the drift has an eigenvalue with real part {growth + 0.0:.3g}, not below 0; "
            "add a confining term, or walls with domain="
        )
    return matrix, force


def gaussian_energy(matrix: Array, force: Array, beta: float) -> sde.Field:
    """Minus the log of the stationary density, up to a constant, as a sum of squares."""
    identity = np.eye(len(force))
    lyapunov = np.kron(matrix, identity) + np.kron(identity, matrix)
    covariance = np.linalg.solve(lyapunov, -2 / beta * identity.ravel()).reshape(identity.shape)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    shifts = np.linalg.solve(matrix, force)
    return _whitened_square(len(force)).average(
        np.hstack([whitening, np.tile(shifts, (len(force), 1))]), [1] * len(force)
    )


@cache
def _whitened_square(dimension: int) -> sde.Objective:
    terms = " + ".join(f"a{axis}*(x{axis} + b{axis})" for axis in range(dimension))
    x, a, b = ([f"{letter}{axis}" for axis in range(dimension)] for letter in "xab")
    return sde.Objective(f"({terms})^2/2", variables=x, features=a + b)
