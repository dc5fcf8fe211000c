"""Diffusions whose laws have closed forms."""

from collections.abc import Callable
from functools import partial

import mpmath
import numpy as np
from scipy.special import log_ndtr

import fokker_planck as fp
import sde

from .pairs import LONG, InfinitePair, NormalPair, Quantity, closed_form, function_of
from .problem import EVERY, NAMES, SMOOTH, Problem, linear_form, number, scale, some_quantity, some_times

mpmath.mp.dps = 50


def langevin(potential: str, beta: float | str, mean: object, std: object, dimension: int = 1, **walls) -> partial:
    start = sde.Gaussian(mean=mean, std=std)
    return partial(sde.Langevin, potential, variables=NAMES[:dimension], beta=beta, initial=start, **walls)


def stationary(process: partial) -> fp.Stationary:
    return fp.stationary(process())


def _linear_law(matrix: mpmath.matrix, force: mpmath.matrix, beta: float, mean: list, std: list, t: float) -> tuple:
    """The law of dx = (matrix x + force) dt + noise, by Van Loan's block exponential."""
    d = matrix.rows
    block = mpmath.zeros(2 * d)
    block[:d, :d], block[:d, d:], block[d:, d:] = -matrix, mpmath.eye(d) * 2 / beta, matrix.T
    block = mpmath.expm(block * t)
    flow, rest = block[d:, d:].T, -(matrix**-1) * force
    return rest + flow * (mpmath.matrix(mean) - rest), flow * (mpmath.diag(std) ** 2 * flow.T + block[:d, d:])


def linear(rng: np.random.Generator, dimension: int) -> Problem:
    """Ornstein-Uhlenbeck with rotation. The pair differs in the force, and half of the time in the stiffness too."""
    matrix = np.round(rng.uniform(-1, 1, (dimension, dimension)), 2)
    matrix = np.round(matrix - 0.7 * matrix.T - np.diag(rng.uniform(0.6, 2, dimension)), 3)
    gap, beta = scale(rng, 1e-8, 0.5), scale(rng, 0.5, 16)
    stiffer = gap * int(rng.integers(2))
    mean = [number(rng, -1, 1) for _ in range(dimension)]
    std = [number(rng, 0.2, 0.8) for _ in range(dimension)] if rng.random() < 0.8 else [0.0] * dimension
    times, start = some_times(rng, 0.1, 3), sde.Gaussian(mean=mean, std=std)
    drift = [linear_form(row) for row in matrix]
    other = [f"{drift[0]} + {gap} - {stiffer}*x", *drift[1:]]
    matrices = [mpmath.matrix(matrix.tolist()) for _ in range(2)]
    forces = [mpmath.zeros(dimension, 1) for _ in range(2)]
    matrices[1][0, 0] -= stiffer
    forces[1][0] = gap

    def pairs(level: int) -> list:
        sides = list(zip(matrices, forces, strict=True))
        return [NormalPair(*(_linear_law(*side, beta, mean, std, t) for side in sides)) for t in times]

    build = partial(partial, sde.Diffusion, variables=NAMES[:dimension], beta=beta, initial=start)
    quantity = some_quantity(rng, SMOOTH if stiffer else EVERY, gap)
    return Problem(build(drift), build(other), times, quantity, pairs, dimension)


def scheduled(rng: np.random.Generator) -> Problem:
    """A stiffness, a force and a temperature that all depend on time."""
    k, slope, swing, pace = number(rng, -0.3, 2), number(rng, 0, 1), number(rng, 0, 2), number(rng, 0.5, 6)
    beta, cooling, gap = scale(rng, 0.5, 8), number(rng, 0, 3), scale(rng, 1e-7, 0.5)
    mean, std, times = number(rng, -1, 1), number(rng, 0.1, 0.8), some_times(rng, 0.2, 3)

    def pair(t: float) -> NormalPair:
        def fade(s: float) -> mpmath.mpf:
            return mpmath.exp(-(t - mpmath.mpf(s)) * (k + slope * (t + mpmath.mpf(s)) / 2))

        with mpmath.workdps(25):
            centre = mean * fade(0) + mpmath.quad(lambda s: fade(s) * swing * mpmath.sin(pace * s), [0, t])
            variance = (std * fade(0)) ** 2 + mpmath.quad(lambda s: 2 * fade(s) ** 2 / beta / (1 + cooling * s), [0, t])
            shift = gap * mpmath.quad(lambda s: fade(s) * (1 + s), [0, t])
        return NormalPair(*((mpmath.matrix([m]), mpmath.matrix([variance])) for m in (centre, centre + shift)))

    potential = f"({k} + {slope}*t)*x^2/2 - {swing}*sin({pace}*t)*x"
    p, q = (langevin(f, f"{beta}*(1 + {cooling}*t)", mean, std) for f in (potential, f"{potential} - {gap}*(1 + t)*x"))
    return Problem(p, q, times, some_quantity(rng, EVERY, gap), lambda level: [pair(t) for t in times])


def _benes(steepness: float, centre: float, beta: float, start: float, gap: float = 0.0) -> tuple[partial, Callable]:
    """The process with drift (2a/beta) tanh(a (x - c)) from a point, and its log density given t."""
    a, c = LONG(str(steepness)), LONG(str(centre)) + LONG(str(gap))

    def log_density(t: float, x: np.ndarray) -> np.ndarray:
        variance = 2 * LONG(t) / LONG(beta)
        tilt = np.logaddexp(a * (x - c), a * (c - x)) - np.logaddexp(a * (start - c), a * (c - start))
        return tilt - a * a * variance / 2 - (x - start) ** 2 / (2 * variance) - np.log(2 * np.pi * variance) / 2

    potential = f"-2/{beta}*log(cosh({steepness}*(x - ({centre}) - {gap})))"
    return langevin(potential, beta, start, 0.0), log_density


def _two_benes(p: tuple, q: tuple, times: np.ndarray, quantity: Quantity, reach: float) -> Problem:
    edges = np.linspace(-reach, reach, 1501)

    def pairs(level: int) -> list:
        return [closed_form(partial(p[1], t), partial(q[1], t), edges, level) for t in times]

    return Problem(p[0], q[0], times, quantity, pairs)


def benes(rng: np.random.Generator, cold: bool = False) -> Problem:
    """A point start on a ridge, with no stationary law. When cold, the two halves fly apart by many widths."""
    beta, times = scale(rng, 100, 3000) if cold else scale(rng, 0.5, 8), some_times(rng, 0.05, 2 if cold else 4)
    a = number(rng, 0.1, 0.4) * beta if cold else scale(rng, 0.5, 3)
    a, start, gap = float(f"{a:.4g}"), number(rng, -1 / a, 1 / a), scale(rng, 1e-6 / a, 0.3 / a)
    variance = 2 * times[-1] / beta
    quantity = some_quantity(rng, (*EVERY, "mean"), gap * a)
    p, q = _benes(a, 0.0, beta, start), _benes(a, 0.0, beta, start, gap)
    return _two_benes(p, q, times, quantity, 1 / a + a * variance + 12 * variance**0.5)


def against_a_gaussian(rng: np.random.Generator) -> Problem:
    """A Benes law against a fixed normal law that is wide enough for every order used."""
    beta, times = scale(rng, 0.5, 8), some_times(rng, 0.05, 2)
    mean, std = number(rng, -1, 1), number(rng, 1.1, 2) * (2 * times[-1] / beta) ** 0.5

    def normal(t: float, x: np.ndarray) -> np.ndarray:
        return -0.5 * ((x - mean) / std) ** 2 - np.log(std * np.sqrt(2 * np.pi))

    p, q = _benes(scale(rng, 0.3, 1), 0.0, beta, 0.2), (partial(sde.Gaussian, mean, std), normal)
    return _two_benes(p, q, times, some_quantity(rng, (*EVERY, "fisher", "entropy")), 15 * (1 + std + std**2))


def far_apart(rng: np.random.Generator) -> Problem:
    """Point starts 5 to 45 widths apart, so that q is tiny, or underflows, where p lives."""
    beta, a, t = scale(rng, 1, 50), scale(rng, 0.5, 3), scale(rng, 1e-3, 0.2)
    width = (2 * t / beta) ** 0.5
    start = number(rng, 5 * width, 45 * width)
    p, q = _benes(a, 0.1, beta, start), _benes(a, 0.1, beta, 0.0)
    return _two_benes(p, q, np.array([t]), Quantity("kl"), start + a * width**2 + 12 * width)


def far_integrand(rng: np.random.Generator) -> Problem:
    """A high Renyi order, whose integrand peaks where neither law has mass."""
    beta, t, order = scale(rng, 1, 4), scale(rng, 0.5, 2), float(rng.integers(5, 13))
    a, b = number(rng, 1.2, 2), number(rng, 0.5, 1)
    p, q = _benes(a, 0.0, beta, 0.3), _benes(b, 0.0, beta, 0.3)
    variance = 2 * t / beta
    reach = (order * (a - b) + b) * variance + 12 * variance**0.5
    return _two_benes(p, q, np.array([t]), Quantity("renyi", order=order), reach)


def two_temperatures(rng: np.random.Generator) -> Problem:
    """Chi-square between Benes laws at two temperatures, which is finite only while beta_q < 2 beta_p."""
    beta, a, times = scale(rng, 1, 4), number(rng, 0.5, 1.2), some_times(rng, 0.1, 1)
    other = number(rng, 1.1 * beta, 1.8 * beta) if rng.random() < 0.6 else number(rng, 2.02 * beta, 3 * beta)
    p, q = _benes(a, 0.0, beta, 0.2), _benes(a, 0.0, other, 0.2)
    if other > 2 * beta:
        return Problem(p[0], q[0], times, Quantity("chi_square"), lambda level: [InfinitePair()] * len(times))
    variance = 2 * times[-1] / (2 * beta - other)
    return _two_benes(p, q, times, Quantity("chi_square"), a * variance + 12 * variance**0.5)


def hidden_infinity(rng: np.random.Generator) -> Problem:
    """A Gaussian tail against a faintly superquadratic one: the integrand turns upwards far outside any box."""
    base = f"{number(rng, 0.3, 1)}*x^2 + {number(rng, 0, 0.5)}*cos({number(rng, 1, 3)}*x)"
    growth = rng.choice(["x^4", "abs(x)^3", "max(x, 0)^4", "cosh(x/3)", "x^6"])
    start = scale(rng, 0.5, 4), number(rng, -1, 1), number(rng, 0.2, 0.8)
    p, q = langevin(base, *start), langevin(f"{base} + {scale(rng, 1e-9, 1e-3)}*{growth}", *start)
    quantity = Quantity("renyi", order=number(rng, 1.1, 5)) if rng.random() < 0.5 else Quantity("chi_square")
    return Problem(p, q, np.array([scale(rng, 0.1, 3)]), quantity, lambda level: [InfinitePair()])


def absolute(rng: np.random.Generator, at_rest: bool = False) -> Problem:
    """F = a |x - c| from a point: a kink and a point start, both off any round grid. q may be the stationary law."""
    a, centre, start, beta = number(rng, 0.5, 2), number(rng, -0.5, 0.5), number(rng, -1.5, 1.5), scale(rng, 1, 6)
    gap, times = scale(rng, 1e-4, 0.2), some_times(rng, 0.1, 3)

    def log_density(slope: float, t: float, x: np.ndarray) -> np.ndarray:
        y, y0, s, k = x.astype(float) - centre, start - centre, 2 * t / beta, slope * beta / 2
        direct = k * (abs(y0) - abs(y)) - k * k * s / 2 - (y - y0) ** 2 / (2 * s) - np.log(2 * np.pi * s) / 2
        return np.logaddexp(direct, np.log(k) - 2 * k * abs(y) + log_ndtr((k * s - abs(y0) - abs(y)) / s**0.5))

    edges = centre + (3 + 16 * (2 * times[-1] / beta) ** 0.5 + 6 * gap * times[-1]) * np.linspace(-1, 1, 801)

    def pairs(level: int) -> list:
        return [closed_form(partial(log_density, a, t), partial(log_density, a + gap, t), edges, level) for t in times]

    p, q = (langevin(f"{slope}*abs(x - ({centre}))", beta, start, 0.0) for slope in (a, f"({a} + {gap})"))
    if not at_rest:
        return Problem(p, q, times, some_quantity(rng, (*EVERY, "mean"), gap), pairs)

    def laplace(x: np.ndarray) -> np.ndarray:
        return np.log(a * beta / 2) - a * beta * abs(x - centre)

    wide = np.union1d(edges, centre + np.linspace(-1, 1, 201) * 40 / (a * beta))

    def against_gibbs(level: int) -> list:
        return [closed_form(partial(log_density, a, t), laplace, wide, level) for t in times]

    return Problem(p, partial(stationary, p), times, some_quantity(rng, EVERY), against_gibbs)


def equilibrium(rng: np.random.Generator) -> Problem:
    """A horizon far beyond the time to cross the barrier, when both laws are Gibbs laws."""
    beta, gap = number(rng, 4, 30), scale(rng, 1e-7, 1e-2)
    potential, change = f"(x^2 - 1)^2/4 + {number(rng, -0.05, 0.05)}*x", f"{gap}*sin({number(rng, 0.5, 2)}*x)"
    edges = np.linspace(-4, 4, 201)

    def pairs(level: int) -> list:
        x = np.linspace(-4, 4, 2001 + 500 * level).astype(LONG)

        def gibbs(energy: Callable) -> Callable:
            shift = np.log(np.exp(-beta * energy(x)).sum() * (x[1] - x[0]))
            return lambda y: -beta * energy(y) - shift

        base, extra = function_of(potential), function_of(change)
        return [closed_form(gibbs(base), gibbs(lambda y: base(y) + extra(y)), edges, level)]

    p, q = (langevin(f, beta, -1.0, 0.15) for f in (potential, f"{potential} + {change}"))
    return Problem(p, q, np.array([scale(rng, 1e7, 1e12)]), some_quantity(rng, EVERY, gap), pairs)
