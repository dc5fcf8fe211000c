"""Non-convex diffusions with a spectral reference, and their products and rotations."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

import sde

from .exact import langevin
from .pairs import ProductPair, function_of
from .problem import EVERY, SMOOTH, Problem, linear_form, number, rotation, scale, some_quantity, some_times
from .spectral import evolve


@dataclass(frozen=True)
class Line:
    """q has `potential` and p has `potential + gap * change`. Elements are `spacing` wide, and also end at `breaks`."""

    potential: str
    change: str
    gap: float
    beta: float
    mean: float
    std: float
    times: np.ndarray
    reach: float = 10.0
    spacing: float = 0.3
    breaks: list = field(default_factory=list)
    boundary: str | None = None
    start: Callable | None = None  # in place of the Gaussian's density

    @property
    def potentials(self) -> tuple[str, str]:
        return f"{self.potential} + {self.gap}*({self.change})", self.potential

    def pairs(self, level: int) -> list:
        reach = self.reach * (1 if self.boundary else 1 + 0.1 * level)
        edges = np.linspace(-reach, reach, int(2 * reach / self.spacing) + 2)
        crowded = (np.abs(edges[:, None] - np.array(self.breaks)) < self.spacing / 4).any(axis=1)
        edges = np.union1d(edges[~crowded], self.breaks)
        drift, extra = function_of(f"-({self.potential})", True), function_of(f"-{self.gap}*({self.change})", True)
        start = self.start or (lambda x: np.exp(-0.5 * ((x - self.mean) / self.std) ** 2))
        return evolve(drift, extra, self.beta, start, edges, self.times, level, self.boundary == "periodic")

    def walls(self, dimension: int) -> dict:
        return {"domain": [(-self.reach, self.reach)] * dimension, "boundary": self.boundary} if self.boundary else {}

    def problem(self, rng: np.random.Generator) -> Problem:
        p, q = (langevin(potential, self.beta, self.mean, self.std, **self.walls(1)) for potential in self.potentials)
        return Problem(p, q, self.times, some_quantity(rng, (*EVERY, "mean"), self.gap), self.pairs)


def plain(rng: np.random.Generator) -> Line:
    a, b, c = number(rng, 0.5, 1.5), number(rng, 1, 4), number(rng, -1, 1)
    potential, reach = [
        (f"(x^2 - {a})^2/4 + {c}*x/5", 6.5),
        (f"{a}*x^2/2 + 0.4*cos({b}*x + {c})", 13),
        (f"x^2/5 + {a}*log(1 + (x - ({c}))^2)", 14),
        (f"x^2/4 - {a}*log(cosh(x - ({c})))", 15),
    ][rng.integers(4)]
    a, c = number(rng, 0.5, 3), number(rng, -1, 1)
    change = str(rng.choice([f"sin({a}*x + {c})", "x", f"log(1 + (x - ({c}))^2)", f"tanh({a}*x + {c})"]))
    start = number(rng, -1, 1), number(rng, 0.25, 0.6)
    return Line(potential, change, scale(rng, 1e-8, 0.2), scale(rng, 1, 12), *start, some_times(rng, 0.05, 3), reach)


def on_the_line(rng: np.random.Generator, line: Callable) -> Problem:
    return line(rng).problem(rng)


def narrow_feature(rng: np.random.Generator) -> Line:
    """A bump far thinner than the law, in the difference or in both potentials."""
    line, centre, width = plain(rng), number(rng, -0.7, 0.7), scale(rng, 0.002, 0.03)
    bump = f"{number(rng, 0.02, 0.2)}*exp(-((x - ({centre}))/{width})^2)"
    line = replace(line, mean=number(rng, -0.4, 0.4), breaks=list(centre + width * np.arange(-6, 7)))
    if rng.random() < 0.6:
        return replace(line, change=f"x/50 + {bump}")
    return replace(line, potential=f"{line.potential} - {bump}")


def kinks(rng: np.random.Generator) -> Line:
    """A mean of absolute values, one of which is replaced."""
    line = plain(rng)
    points = [round(float(z), 3) + 1e-4 for z in rng.uniform(-1.5, 1.5, rng.choice([2, 4, 12]))]
    potential = f"{line.potential} + (" + " + ".join(f"abs(x - ({z}))" for z in points[1:]) + f")/{len(points) - 1}"
    change = f"abs(x - ({points[0]})) - abs(x - ({points[1]}))"
    return replace(line, potential=potential, change=change, breaks=points)


def narrow_start(rng: np.random.Generator) -> Line:
    line, std = plain(rng), scale(rng, 1e-3, 0.03)
    distances = std * 1.5 * (1.25 ** np.arange(np.log(0.3 / std) / np.log(1.25)) - 1) * 4
    breaks = list(np.unique(line.mean + np.outer([-1, 1], distances)))
    return replace(line, std=std, breaks=breaks, times=some_times(rng, 0.01, 1))


def wide_start(rng: np.random.Generator) -> Line:
    """A start that reaches far up a quartic wall."""
    potential, std = f"x^4/4 - {number(rng, 0, 1)}*x^2", number(rng, 1.5, 3)
    line = replace(plain(rng), potential=potential, std=std, beta=number(rng, 0.7, 2), reach=7.5 * std, spacing=0.2)
    return replace(line, times=some_times(rng, 0.2, 1))


def metastable(rng: np.random.Generator) -> Line:
    """A horizon near the time to cross the barrier."""
    beta = number(rng, 14, 28)
    times = some_times(rng, np.exp(beta / 4) / 2, 4 * np.exp(beta / 4))
    potential = f"(x^2 - 1)^2/4 + {number(rng, -0.02, 0.02)}*x"
    line = replace(plain(rng), potential=potential, beta=beta, mean=-1.0, std=0.12, reach=2.4, spacing=0.16)
    return replace(line, times=times, gap=scale(rng, 1e-7, 1e-2))


def cold(rng: np.random.Generator) -> Line:
    """A narrow law that travels many widths down a curved slope."""
    beta = scale(rng, 100, 3000)
    potential = f"x^2/2 + x^4/{number(rng, 4, 12)} + 0.05*sin(3*x)"
    line = replace(plain(rng), potential=potential, beta=beta, mean=number(rng, 0.5, 1), std=round(beta**-0.5, 4))
    line = replace(line, reach=1 + 9 * line.std, spacing=0.8 * line.std, gap=scale(rng, 1e-7, 1e-3))
    return replace(line, times=some_times(rng, 0.2, 1))


def walls(rng: np.random.Generator, boundary: str) -> Line:
    """The start lies nine widths inside the walls. Around the circle, the potentials are periodic."""
    potential = f"{number(rng, 0.2, 1.5)}*cos({rng.integers(1, 4)}*x + {number(rng, 0, 3)})"
    line = replace(plain(rng), potential=potential, mean=number(rng, -0.4, 0.4), std=number(rng, 0.15, 0.3))
    line = replace(line, reach=np.pi, spacing=0.2, boundary=boundary, beta=scale(rng, 0.4, 3))
    line = replace(line, times=some_times(rng, 0.5, 6))
    if boundary == "reflecting":
        return replace(line, potential=f"{potential} + {number(rng, -1, 1)}*x")
    return replace(line, change=f"sin({rng.integers(1, 3)}*x + 1)")


def tilted_circle(rng: np.random.Generator) -> Problem:
    """A constant force around the circle, which is not a gradient there."""
    force, depth, gap, beta = number(rng, 0.3, 2), number(rng, 0.2, 1.5), scale(rng, 1e-7, 0.1), scale(rng, 0.7, 5)
    line = Line(f"{depth}*cos(x) - {force}*x", "-x", gap, beta, 0.1, 0.3, some_times(rng, 0.5, 6), np.pi, 0.2)
    options = {"beta": beta, "initial": sde.Gaussian(0.1, 0.3), "domain": [(-np.pi, np.pi)], "boundary": "periodic"}
    drifts = f"{depth}*sin(x) + {force} + {gap}", f"{depth}*sin(x) + {force}"
    p, q = (partial(sde.Diffusion, [drift], variables=["x"], **options) for drift in drifts)
    return Problem(p, q, line.times, some_quantity(rng, EVERY, gap), replace(line, boundary="periodic").pairs)


def changed_clock(rng: np.random.Generator) -> Problem:
    """Potential and temperature both scaled by 1 + c t, which only changes the clock."""
    line, c = plain(rng), number(rng, 0.2, 2)
    beta = f"{line.beta}/(1 + {c}*t)"
    p, q = (langevin(f"(1 + {c}*t)*({potential})", beta, line.mean, line.std) for potential in line.potentials)
    clock = replace(line, times=line.times + c * line.times**2 / 2)
    return Problem(p, q, line.times, some_quantity(rng, EVERY, line.gap), clock.pairs)


def product(rng: np.random.Generator, dimension: int, rotated: bool, line: Callable = plain) -> Problem:
    """Independent one-dimensional problems, along the axes or along a rotated frame."""
    first = replace(line(rng), beta=scale(rng, 1, 6), times=some_times(rng, 0.1, 2 if dimension == 2 else 1))
    quantity = some_quantity(rng, EVERY, first.gap)
    gap = first.gap if quantity.kind in SMOOTH else 0.0
    shared = {"beta": first.beta, "std": first.std, "times": first.times, "gap": gap}
    lines = [first, *(replace((line if first.boundary else plain)(rng), **shared) for _ in range(dimension - 1))]
    frame = rotation(rng, dimension) if rotated else np.eye(dimension)
    mean = (frame.T @ [each.mean for each in lines]).tolist()

    def potential(side: int) -> str:
        terms = zip(lines, frame, strict=True)
        return " + ".join(re.sub(r"\bx\b", linear_form(row), each.potentials[side]) for each, row in terms)

    def pairs(level: int) -> list:
        factors = [each.pairs(level) for each in lines if each.gap]
        return [ProductPair(list(at_one_time)) for at_one_time in zip(*factors, strict=True)]

    p, q = (
        langevin(potential(side), first.beta, mean, first.std, dimension, **first.walls(dimension)) for side in (0, 1)
    )
    return Problem(p, q, first.times, quantity, pairs, dimension)
