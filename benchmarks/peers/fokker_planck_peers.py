"""Other Fokker-Planck solvers, each set up as its best user would.

Every peer is given its box and the coarsest grid that meets the tolerance, chosen with the answer known, and returns
no error bar. Each returns a function from the size of the perturbation to the masses at each time.
"""

from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

import numpy as np

BETA = 4.0


@dataclass(frozen=True)
class Workload:
    dimension: int
    horizon: float
    half_width: float
    answer: float  # the squared Hellinger distance at the horizon
    rtol: float

    @property
    def times(self):
        return np.linspace(0, self.horizon, round(10 * self.horizon) + 1)

    def centres(self, count):
        axis = (np.arange(count) + 0.5) * 2 * self.half_width / count - self.half_width
        return np.array(np.meshgrid(*[axis] * self.dimension, indexing="ij"))


def potential(w, size):
    springs = sum((later - earlier / 2) ** 2 / 2 for earlier, later in pairwise(w))
    return (w[0] ** 2 - 1) ** 2 / 4 + springs + size * np.sin(sum(w))


def gradient(w, size):
    slope = np.stack([w[0] * (w[0] ** 2 - 1), *(w[1:] - w[:-1] / 2)])
    slope[:-1] -= slope[1:] / 2
    return slope + size * np.cos(sum(w))


def start(*w):
    masses = np.exp(-2 * sum(x * x for x in w))
    return masses / masses.sum()


def hellinger(firsts, seconds):
    """Most schemes go negative in the tails, so the masses are clipped."""
    pairs = zip(firsts, seconds, strict=True)
    return np.array([np.sum((np.sqrt(p.clip(0)) - np.sqrt(q.clip(0))) ** 2) / 2 for p, q in pairs])


def py_pde(work, count, solver, dt=None, backend="numba", **options):
    """Its steppers are compiled once, outside the warm time."""
    import pde

    if backend == "jax":
        import jax

        jax.config.update("jax_enable_x64", True)
        pde.config["backend.jax.dtype_downcasting"] = False
    grid = pde.CartesianGrid([(-work.half_width, work.half_width)] * work.dimension, count)
    w, ends = work.centres(count), {"value": 0}

    class Equation(pde.PDEBase):
        def evolution_rate(self, p, t=0):
            return p.laplace(ends) / BETA + pde.VectorField(grid, self.slope * p.data).divergence(ends)

        def make_evolution_rate(self, state, backend):
            slope = self.slope
            laplace, divergence = (
                grid.make_operator(name, bc=ends, backend=backend) for name in ("laplace", "divergence")
            )
            return lambda p, t: laplace(p) / BETA + divergence(slope * p)

    @cache
    def stepper(size):
        equation = Equation()
        equation.slope = gradient(w, size)
        method = pde.solvers.base.SolverBase.from_name(solver, equation, backend=backend, **options)
        return method.make_stepper(pde.ScalarField(grid), dt)

    def solve(size):
        p = pde.ScalarField(grid, start(*w))
        yield p.data
        for begin, end in pairwise(work.times):
            stepper(size)(p, begin, end)
            yield p.data

    return solve


def fplanck_solver(work, count):
    from fplanck.solver import FokkerPlanck
    from scipy.constants import Boltzmann

    def solve(size):
        spacing = 2 * work.half_width / count
        solver = FokkerPlanck(
            temperature=1 / (BETA * Boltzmann),
            drag=1,
            extent=[(count - 0.5) * spacing] * work.dimension,
            resolution=spacing,
            potential=lambda *w: potential(w, size),
        )
        return solver.propagate_interval(start, work.horizon, Nsteps=len(work.times))[1]

    return solve


def repeated(advance, p, work):
    yield p
    for _ in work.times[1:]:
        yield (p := advance(p))


def runge_kutta(velocity, span, steps):
    def advance(p):  # for a linear equation the classical method is the Taylor polynomial of degree 4
        for _ in range(steps):
            partial_sum = p
            for order in (4, 3, 2, 1):
                partial_sum = p + span / steps / order * velocity(partial_sum)
            p = partial_sum
        return p

    return advance


def eighth_order(work, count, steps=None):
    """Central differences of order 8: a dense exponential in one dimension, else Runge-Kutta on a diagonal matrix."""
    from scipy import sparse
    from scipy.linalg import expm

    def on_axis(matrix, k):
        before, after = sparse.eye(count**k), sparse.eye(count ** (work.dimension - 1 - k))
        return sparse.kron(sparse.kron(before, matrix, "csr"), after, "csr")

    def solve(size):
        w, offsets, spacing = work.centres(count), np.arange(-4, 5), 2 * work.half_width / count
        weights = np.linalg.inv(np.vander(offsets, increasing=True))
        first, second = (
            sum(
                order * weight / spacing**order * np.eye(count, k=k)
                for weight, k in zip(weights[order], offsets, strict=True)
            )
            for order in (1, 2)
        )
        slope, p = gradient(w, size).reshape(work.dimension, -1), start(*w).ravel()
        if work.dimension == 1:
            return repeated(expm(work.times[1] * (second / BETA + first * slope)).dot, p, work)
        parts = (on_axis(second / BETA, k) + on_axis(first, k) @ sparse.diags(slope[k]) for k in range(work.dimension))
        return repeated(runge_kutta(sum(parts).todia().dot, work.times[1], steps), p, work)

    return solve


def spectral(work, count, steps=None):
    """Fourier differentiation matrices, with the drift term split in the skew-symmetric way, which is stable."""
    from scipy.linalg import circulant, expm

    def on_axis(matrix, p, k):
        last = k == work.dimension - 1
        return (p.reshape(-1, count) @ matrix.T if last else matrix @ p.reshape(count**k, count, -1)).ravel()

    def solve(size):
        w, symbol = work.centres(count), 2j * np.pi * np.fft.fftfreq(count, 2 * work.half_width / count)
        half_first, second = (circulant(np.fft.ifft(values).real) for values in (symbol / 2, symbol**2 / BETA))
        slope, p = gradient(w, size).reshape(work.dimension, -1), start(*w).ravel()
        laplacian = (3 * w[0] ** 2 - 1 + 1.25 * (work.dimension - 1) - size * work.dimension * np.sin(sum(w))).ravel()
        if work.dimension == 1:
            generator = second + half_first * slope + slope.T * half_first + np.diag(laplacian / 2)
            return repeated(expm(work.times[1] * generator).dot, p, work)
        growth = laplacian / 2

        def term(p, k):
            return on_axis(second, p, k) + on_axis(half_first, slope[k] * p, k) + slope[k] * on_axis(half_first, p, k)

        advance = runge_kutta(
            lambda p: sum((term(p, k) for k in range(work.dimension)), growth * p), work.times[1], steps
        )
        return repeated(advance, p, work)

    return solve


# By peer and dimension: the tolerance that it is timed at, if looser than ours, and its tuned settings. `count` is the
# fewest points on an axis from which finer grids also pass; `steps` is just inside the stability limit. At our
# tolerance, those timed at a looser one would take over 100 s.
PEERS = {
    "scipy-8th-order": {
        1: (None, partial(eighth_order, count=56)),
        2: (None, partial(eighth_order, count=48, steps=11)),
        3: (None, partial(eighth_order, count=34, steps=7)),
    },
    "scipy-spectral": {
        1: (None, partial(spectral, count=61)),
        2: (None, partial(spectral, count=54, steps=21)),
        3: (None, partial(spectral, count=38, steps=15)),
    },
    "py-pde": {
        1: (None, partial(py_pde, count=3700, solver="scipy", method="LSODA", lband=1, uband=1, rtol=1e-8, atol=1e-15)),
        2: (1e-3, partial(py_pde, count=68, solver="runge-kutta", dt=5e-3)),
        3: (1e-2, partial(py_pde, count=20, solver="runge-kutta", dt=0.025, backend="jax")),
    },
    "fplanck": {
        1: (1e-4, partial(fplanck_solver, count=285)),
        2: (1e-3, partial(fplanck_solver, count=80)),
        3: (1e-2, partial(fplanck_solver, count=36)),
    },
}
