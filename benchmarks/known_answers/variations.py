"""Non-convex problems asked in other ways: other starts and second laws, Python functions, rates and integrals."""

from dataclasses import replace
from functools import partial

import numpy as np

import sde

from .exact import langevin, stationary
from .nonconvex import kinks, plain
from .pairs import Combination, LinePair, function_of, gauss_panels
from .problem import EVERY, SMOOTH, Problem, number, scale, some_quantity


def against_gibbs(rng: np.random.Generator) -> Problem:
    """The approach to equilibrium. The reference's tails are noise, so the orders above 1 are left out."""
    line = replace(plain(rng), gap=0.0)
    energy = function_of(f"{line.beta}*({line.potential})")

    def against(pair: LinePair) -> LinePair:
        x, weights = gauss_panels(pair.edges, pair.order)
        shift = np.log(weights @ np.exp(-energy(x)))
        return replace(pair, logs=lambda y: (-energy(y) - shift, np.maximum(pair.logs(y)[0], -60) + energy(y) + shift))

    p = langevin(line.potential, line.beta, line.mean, line.std)
    quantity = some_quantity(rng, ("squared_hellinger", "kl", "total_variation", "hockey_stick"))
    return Problem(p, partial(stationary, p), line.times, quantity, lambda level: list(map(against, line.pairs(level))))


def own_start(rng: np.random.Generator) -> Problem:
    """A density that jumps at both ends of its box."""
    low, high, shape = number(rng, -1.2, -0.1), number(rng, 0.1, 1.2), str(rng.choice(["1", "2 + x", "exp(x)"]))
    breaks = [end + offset for end in (low, high) for offset in (-0.09, 0, 0.09)]
    line = replace(
        plain(rng), breaks=breaks, start=lambda x: function_of(shape)(x) * (low < x) * (x < high), spacing=0.2
    )
    problem, start = line.problem(rng), sde.Density(shape, [(low, high)])
    return replace(problem, p=partial(problem.p, initial=start), q=partial(problem.q, initial=start))


def functions(rng: np.random.Generator) -> Problem:
    """Potentials as Python functions, whose common terms cannot be cancelled."""
    line = replace(plain(rng), gap=scale(rng, 1e-6, 0.2))
    p, q = (langevin(function_of(potential), line.beta, line.mean, line.std) for potential in line.potentials)
    return replace(line.problem(rng), p=p, q=q)


def other_functionals(rng: np.random.Generator) -> Problem:
    line = (kinks if rng.random() < 0.3 else plain)(rng)
    return replace(line.problem(rng), quantity=some_quantity(rng, ("gap", "fisher", "entropy")))


def rate(rng: np.random.Generator) -> Problem:
    line = plain(rng)
    t, weights = line.times[-1], np.array([-1, 9, -45, 45, -9, 1]) / 60

    def pairs(level: int) -> list:
        step = t / (30 + 15 * level)
        return [
            Combination(replace(line, times=t + step * np.array([-3, -2, -1, 1, 2, 3])).pairs(level), weights / step)
        ]

    quantity = replace(some_quantity(rng, (*EVERY, "mean", "entropy"), line.gap), calculus="rate")
    return replace(line.problem(rng), times=np.array([t]), quantity=quantity, pairs=pairs)


def integral(rng: np.random.Generator) -> Problem:
    line = plain(rng)
    t = line.times[-1]

    def pairs(level: int) -> list:
        roots, weights = gauss_panels(np.array([0, 1.0]), 10 + 4 * level)
        return [Combination(replace(line, times=t * roots**2).pairs(level), 2 * t * roots * weights)]

    quantity = replace(some_quantity(rng, (*SMOOTH, "mean"), line.gap), calculus="integral")
    return replace(line.problem(rng), times=np.array([t]), quantity=quantity, pairs=pairs)
