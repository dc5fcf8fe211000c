"""Affine drifts, whose stationary law and decay rates have closed forms."""

from __future__ import annotations

import numpy as np
import sympy as sp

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
    from scipy.linalg import solve_continuous_lyapunov

    covariance = solve_continuous_lyapunov(matrix, -2 / beta * np.eye(len(force)))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    offsets = [sde.coordinate(axis) + sp.Rational(shift) for axis, shift in enumerate(np.linalg.solve(matrix, force))]
    squares = [sum(sp.Rational(c) * x for c, x in zip(row, offsets, strict=True)) ** 2 / 2 for row in whitening]
    return sde.Field.from_expression(sp.Add(*squares), len(force))
