"""SGLD chains, whose laws are Gaussian mixtures: finite ones for linear gradients, by Gauss panels otherwise."""

import itertools
import re
from collections.abc import Callable
from functools import partial

import mpmath
import numpy as np

import sde

from .pairs import LONG, NormalPair, closed_form, from_gap, function_of, gauss_panels
from .problem import EVERY, NAMES, Problem, linear_form, number, rotation, scale, some_quantity


def sgld(objective: str, dimension: int, points: list, counts: list, **options) -> sde.SGLD:
    model = sde.Objective(objective, variables=NAMES[:dimension], features=["z"])
    return sde.SGLD(model, sde.Dataset([[z] for z in points], counts=counts), **options)


def _neighbours(rng: np.random.Generator) -> tuple[list, list, list]:
    """Two points, with counts that differ by one replacement."""
    n = int(scale(rng, 10, 1e8))
    first = int(n * rng.uniform(0.3, 0.7))
    return [number(rng, -1, -0.1), number(rng, 0.1, 1)], [first, n - first], [first - 1, n - first + 1]


def _embed(rng: np.random.Generator, objective: str, dimension: int) -> str:
    """The objective along a random direction, with a quadratic across it that the data do not touch."""
    if dimension == 1:
        return objective
    along, across = rotation(rng, 2)
    return re.sub(r"\bx\b", linear_form(along), objective) + f" + {number(rng, 0.2, 1)}*{linear_form(across)}^2"


def finite_mixture(rng: np.random.Generator, dimension: int) -> Problem:
    """Linear gradients: one normal law for each sequence of batches."""
    points, *counts = _neighbours(rng)
    k, beta, std = number(rng, 0.3, 2), scale(rng, 1, 10), number(rng, 0.2, 0.8) * (rng.random() < 0.8)
    batch, decay = int(rng.choice([1, 1, 2])), number(rng, 0, 0.5) * int(rng.integers(2))
    subsets = batch == 2 and rng.random() < 0.5
    steps = [scale(rng, 0.03, 0.3) for _ in range(rng.integers(1, 8 if batch == 1 else 5))]

    def log_density(count: list) -> Callable:
        chance = np.array(count, LONG) / sum(count)
        draws = [list(draw) for draw in itertools.product(range(2), repeat=batch)]
        pulls, odds = np.array([np.mean(np.take(points, d)) for d in draws]), [chance[d].prod() for d in draws]
        if subsets:
            odds = [chance[i] * LONG(count[j] - (i == j)) / (sum(count) - 1) for i, j in draws]
        means, weights, variance = np.zeros(1, LONG), np.ones(1, LONG), LONG(std) ** 2
        for eta in steps:
            shrink = 1 - eta * (k + decay)
            means, weights = np.add.outer(shrink * means, eta * k * pulls).ravel(), np.outer(weights, odds).ravel()
            variance = shrink**2 * variance + 2 * eta / beta
        norm = np.sqrt(2 * np.pi * variance)
        return lambda x: np.log(np.exp(-((x[:, None] - means) ** 2) / (2 * variance)) @ weights / norm)

    def pairs(level: int) -> list:
        reach = 1 + 11 * (std**2 + 2 * sum(steps) / beta) ** 0.5
        return [closed_form(*map(log_density, counts), np.linspace(-reach, reach, 41), level)]

    objective = _embed(rng, f"{k}*(x - z)^2/2", dimension)
    options = {"beta": beta, "step_sizes": steps, "batch_size": batch, "weight_decay": decay}
    options["sampling"] = "without_replacement" if subsets else "with_replacement"
    p, q = (partial(sgld, objective, dimension, points, c, initial=sde.Gaussian(0.0, std), **options) for c in counts)
    quantity = some_quantity(rng, EVERY if dimension > 1 else (*EVERY, "mean"), 1 / sum(counts[0]))
    return Problem(p, q, np.array([len(steps)]), quantity, pairs, dimension)


def curved(rng: np.random.Generator, dimension: int, kinked: bool, bumped: bool = False) -> Problem:
    """A rippled, a Cauchy or an absolute-value objective."""
    points, counts, other = _neighbours(rng)
    smooth = [f"(x - z)^2/2 + {number(rng, 0.1, 0.4)}*sin({number(rng, 2, 8)}*x)", "log(1 + (x - z)^2)", "cos(2*x - z)"]
    objective = f"abs(x - z) + {number(rng, 0, 0.5)}*x^2" if kinked else str(rng.choice(smooth))
    beta, std, eta, steps = scale(rng, 1, 6), number(rng, 0.3, 0.6), scale(rng, 0.03, 0.15), int(rng.integers(1, 25))
    noise, n, breaks = (2 * eta / beta) ** 0.5, sum(counts), points
    if bumped:  # far thinner than the noise of a step, with a gradient of order 1
        centre, width = number(rng, -0.5, 0.5), scale(rng, 1e-3, 0.02)
        objective += f" + {width}*z*exp(-((x - ({centre}))/{width})^2)"
        breaks = list(centre + width * np.arange(-6, 7))

    def pairs(level: int) -> list:
        reach = 1 + (8 + level) * (std**2 + steps * noise**2) ** 0.5
        edges = np.union1d(np.linspace(-reach, reach, min(int(reach / min(noise / 2, 0.15)), 90)), breaks)
        x, weights = gauss_panels(edges, 12 + 4 * level)
        images = [x - eta * function_of(objective.replace("z", f"({z})"), True)(x) for z in points]

        def stepper(y: np.ndarray) -> Callable:
            first, second = (np.exp(-0.5 * ((y[:, None] - m) / noise) ** 2) * weights / noise for m in images)
            kernel = (other[0] * first + other[1] * second) / (n * (2 * np.pi) ** 0.5)
            change = (first - second) / (n * (2 * np.pi) ** 0.5)
            return lambda q, gap: (kernel @ q, kernel @ gap + change @ (q + gap))

        state, step = (np.exp(-0.5 * (x / std) ** 2) / (std * (2 * np.pi) ** 0.5), np.zeros_like(x)), stepper(x)
        for _ in range(steps - 1):
            state = step(*state)
        return [from_gap(edges, lambda y: stepper(y)(*state), 1e-200, 12 + 4 * level)]

    options = {"beta": beta, "step_sizes": [eta] * steps, "initial": sde.Gaussian(0.0, std)}
    embedded = _embed(rng, objective, dimension)
    p, q = (partial(sgld, embedded, dimension, points, c, **options) for c in (counts, other))
    quantity = some_quantity(rng, EVERY if dimension > 1 else (*EVERY, "mean", "gap", "fisher"), 1 / n)
    return Problem(p, q, np.array([steps]), quantity, pairs, dimension)


def full_batch(rng: np.random.Generator) -> Problem:
    """Full gradients of a quadratic, with steps down to 1e-8."""
    points, *counts = _neighbours(rng)
    k, beta, std = number(rng, 0.3, 2), scale(rng, 1, 10), number(rng, 0.2, 0.8)
    eta, steps = scale(rng, 1e-8, 0.1), int(scale(rng, 5, 500))

    def law(count: list) -> tuple:
        shrink, centre = 1 - mpmath.mpf(eta) * k, mpmath.fdot(points, count) / sum(count)
        fade = shrink ** (2 * steps)
        variance = std**2 * fade + 2 * mpmath.mpf(eta) / beta * (1 - fade) / (1 - shrink**2)
        return mpmath.matrix([centre * (1 - shrink**steps)]), mpmath.matrix([variance])

    options = {"beta": beta, "step_sizes": [eta] * steps, "batch_size": "full", "initial": sde.Gaussian(0.0, std)}
    p, q = (partial(sgld, f"{k}*(x - z)^2/2", 1, points, c, **options) for c in counts)
    quantity = some_quantity(rng, EVERY, min(1, eta * steps) / sum(counts[0]))
    return Problem(p, q, np.array([steps]), quantity, lambda level: [NormalPair(*map(law, counts))])
