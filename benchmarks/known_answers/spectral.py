"""One-dimensional Fokker-Planck equations by Lobatto elements in space and an L-stable Pade rule in time."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre
from scipy import sparse
from scipy.sparse.linalg import splu

from .pairs import LinePair, from_gap


def _pade_roots(degree: int, other: int) -> np.ndarray:
    terms = [math.factorial(degree + other - j) * math.comb(degree, j) for j in range(degree + 1)]
    return np.roots(np.array(terms[::-1], float))


ZEROS, POLES = _pade_roots(4, 5), -_pade_roots(5, 4)  # of the ninth-order approximation to exp


def _advance(generator: sparse.csc_array, state: np.ndarray, duration: float, steps: int) -> np.ndarray:
    scaled, identity = generator * (duration / steps), sparse.eye_array(len(state), format="csc")
    solvers = [splu((identity - scaled / pole).astype(complex).tocsc()) for pole in POLES]
    for _ in range(steps):
        state = solvers[-1].solve(state.astype(complex))
        for solver, zero, pole in zip(solvers, ZEROS, POLES, strict=False):
            # (1 - z/zero)/(1 - z/pole), written so that the stiff matrix never multiplies a vector
            state = pole / zero * state + (1 - pole / zero) * solver.solve(state)
        state = state.real
    return state


def evolve(
    drift: Callable,
    extra: Callable,
    beta: float,
    start: Callable,
    edges: np.ndarray,
    times: np.ndarray,
    level: int,
    periodic: bool = False,
) -> list[LinePair]:
    """The laws of q, with `drift`, and of p, with `drift + extra`, from `start`, between walls at the outer edges."""
    degree, count = 11 + 3 * level, len(edges) - 1
    top = legendre.Legendre.basis(degree)
    nodes = np.concatenate([[-1], np.sort(top.deriv().roots().real), [1]])
    weights = 2 / (degree * (degree + 1) * top(nodes) ** 2)
    to_modes = np.linalg.inv(legendre.legvander(nodes, degree))
    slope = legendre.legvander(nodes, degree - 1) @ legendre.legder(to_modes)

    half = np.diff(edges) / 2
    x = (edges[:-1, None] + half[:, None] * (1 + nodes * (1 - 1e-13))).ravel()  # a kink is seen from its own side
    size = count * degree + (not periodic)
    owner = (degree * np.arange(count)[:, None] + np.arange(degree + 1)) % size
    spread = sparse.csr_array((np.ones(len(x)), (np.arange(len(x)), owner.ravel())))
    quadrature = (half[:, None] * weights).ravel()
    mass = spread.T @ quadrature
    gradient = sparse.kron(sparse.diags_array(1 / half), slope) @ spread
    divergence = sparse.diags_array(1 / mass) @ gradient.T @ sparse.diags_array(quadrature)
    base = divergence @ (sparse.diags_array(drift(x)) @ spread - gradient / beta)
    change = divergence @ sparse.diags_array(extra(x)) @ spread
    generator = sparse.block_array([[base, None], [change, base + change]], format="csc")  # acts on (q, p - q)

    density = spread.T @ (quadrature * start(x)) / mass
    state = np.concatenate([density / (mass @ density), np.zeros(size)])

    def interpolate(values: np.ndarray) -> Callable:
        modes = values.reshape(2, size)[:, owner] @ to_modes.T

        def densities(y: np.ndarray) -> np.ndarray:
            cell = np.clip(np.searchsorted(edges, y) - 1, 0, count - 1)
            return (modes[:, cell] * legendre.legvander((y - edges[cell]) / half[cell] - 1, degree)).sum(axis=-1)

        return densities

    # Stages that grow geometrically follow the fast start and the slow end alike.
    first = min(1e-3, times[0] / 100)
    stages = np.union1d(first * 5.0 ** np.arange(math.log(times[0] / first, 5)), times)
    pairs = {}
    for begin, end in zip([0, *stages], stages, strict=False):
        state = _advance(generator, state, end - begin, 10 + 5 * level)
        pairs[end] = from_gap(edges, interpolate(state), 10.0 ** (-12 - level) * state[:size].max(), degree + 4)
    return [pairs[t] for t in times]
