"""A problem with a known answer, and the random choices that all families share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from .pairs import Quantity

NAMES = ["x", "y", "u"]
SMOOTH = ("squared_hellinger", "kl", "chi_square", "renyi")
EVERY = (*SMOOTH, "total_variation", "hockey_stick")


@dataclass(frozen=True)
class Problem:
    """`p()` and `q()` build the processes; `pairs(level)` gives their laws at `times`, finer at level 1 than at 0."""

    p: partial
    q: partial
    times: np.ndarray
    quantity: Quantity
    pairs: Callable
    dimension: int = 1


def number(rng: np.random.Generator, low: float, high: float) -> float:
    """Uniform, with four digits, so that a formula holds it exactly."""
    return float(f"{rng.uniform(low, high):.4g}")


def scale(rng: np.random.Generator, low: float, high: float) -> float:
    """Log-uniform, with four digits."""
    return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.4g}")


def some_times(rng: np.random.Generator, low: float, high: float) -> np.ndarray:
    last = scale(rng, low, high)
    return np.unique([last, *(number(rng, 0.15 * last, last) for _ in range(rng.integers(3)))])


def some_quantity(rng: np.random.Generator, kinds: tuple[str, ...], gap: float = 0.1) -> Quantity:
    """One of `kinds`. The hockey stick's epsilon is of the size `gap` of the log ratio, so that its value is not 0."""
    kind = str(rng.choice(kinds))
    if kind == "renyi":
        return Quantity(kind, order=float(rng.choice([0.3, 0.7, 1.5, 3.0, 4.0, 6.0])))
    if kind == "hockey_stick":
        return Quantity(kind, epsilon=scale(rng, 0.003 * gap, 0.1 * gap))
    if kind in ("mean", "gap"):
        corner = number(rng, -0.5, 0.5)
        formula = rng.choice(["x^2", "2 + cos(3*x)", f"step(x - ({corner}))", f"abs(x - ({corner}))"])
        return Quantity(kind, formula=str(formula), corner=corner)
    return Quantity(kind)


def rotation(rng: np.random.Generator, dimension: int) -> np.ndarray:
    return np.linalg.qr(rng.normal(size=(dimension, dimension)))[0]


def linear_form(coefficients: np.ndarray) -> str:
    return "(" + " + ".join(f"({float(c)!r})*{name}" for c, name in zip(coefficients, NAMES, strict=False) if c) + ")"
