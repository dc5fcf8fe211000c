"""Are the error bars of a chain's law true? Random quadratic objectives, whose laws are mixtures of Gaussians.

    python benchmarks/chain_calibration.py [problems] [first seed]

The truth is a sum over every sequence of batches, in extended precision, and shares no code with the solver.
"""

import itertools
import math
import sys
import time
from collections import Counter
from decimal import Decimal

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

import fokker_planck as fp
import sde

LONG = np.longdouble
OBJECTIVES = {
    1: sde.Objective("a*x^2/2 - u*x", ["x"], ["a", "u"]),
    2: sde.Objective("(a*x^2 + c*y^2)/2 + b*x*y - u*x - v*y", ["x", "y"], ["a", "b", "c", "u", "v"]),
}


def batches(chain):
    """The mean row of each possible batch, and its probability."""
    rows, counts, size = precise(chain.data.points), chain.data.counts.tolist(), chain.batch_size
    if size == "full":
        return [(precise(counts) @ rows / sum(counts), 1)]
    chances = Counter()
    for draw in itertools.product(range(len(rows)), repeat=size):
        left, chance = list(counts), Decimal(1)
        for row in draw:
            chance *= Decimal(max(left[row], 0)) / sum(left)
            left[row] -= chain.sampling == "without_replacement"
        chances[tuple(sorted(draw))] += chance
    return [(rows[list(draw)].sum(axis=0) / size, chance) for draw, chance in chances.items() if chance]


def mixture(chain, steps):
    """Weight, mean and covariance of each component. The recursion keeps 28 digits, or its round-off would add up."""
    d, options, unit = chain.dimension, batches(chain), precise(np.eye(chain.dimension))
    parts = [(1, precise(chain.initial.mean), unit * precise(chain.initial.std) ** 2)]
    for size, noise in zip(precise(chain.step_sizes[:steps]), precise(chain.noise), strict=False):
        moved = []
        for row, chance in options:
            hessian = row[:1][None] if d == 1 else row[[0, 1, 1, 2]].reshape(2, 2)
            shrink = unit - size * (hessian + Decimal(chain.weight_decay) * unit)
            moved += [
                (weight * chance, shrink @ mean + size * row[-d:], shrink @ cov @ shrink.T + noise**2 * unit)
                for weight, mean, cov in parts
            ]
        parts = moved
    return [tuple(np.asarray(x).astype(str).astype(LONG)[()] for x in part) for part in parts]


def precise(numbers):
    return np.vectorize(Decimal, otypes=[object])(np.asarray(numbers, float))


def density(parts, points):
    total = 0
    for weight, mean, cov in parts:
        x = points - mean[:, None]
        if len(x) == 1:
            determinant, form = cov[0, 0], x[0] ** 2
        else:
            determinant = cov[0, 0] * cov[1, 1] - cov[0, 1] ** 2
            form = cov[1, 1] * x[0] ** 2 - 2 * cov[0, 1] * x[0] * x[1] + cov[0, 0] * x[1] ** 2
        total = total + weight * np.exp(-form / (2 * determinant)) / np.sqrt(determinant * (2 * np.pi) ** len(x))
    return total


def above(parts, direction, level):
    """The chance that direction . w > level."""
    return sum(w * ndtr(float((direction @ m - level) / np.sqrt(direction @ c @ direction))) for w, m, c in parts)


def truths(p, q, steps, rng):
    """Observables, each with its true value and the round-off in that."""
    d, laws = p.dimension, [mixture(chain, steps) for chain in (p, q)]
    means = np.array([mean for law in laws for _, mean, _ in law], float)
    stds = np.sqrt(np.array([np.diag(cov) for law in laws for _, _, cov in law], float))
    reach, count = (30, 2501) if d == 1 else (11, 161)
    axes = np.linspace((means - reach * stds).min(axis=0), (means + reach * stds).max(axis=0), count).T
    if np.any(axes[:, 1] - axes[:, 0] > stds.min(axis=0) / 3):
        return []
    points, cell = np.array(np.meshgrid(*axes)).reshape(d, -1).astype(LONG), np.prod(axes[:, 1] - axes[:, 0])
    u, v = (density(law, points) for law in laws)
    excess, order = u / v - 1, float(rng.choice([0.3, 1.5, 2, 4, 8]))
    log_ratio = np.where(abs(excess) < 0.5, np.log1p(excess), np.log(u / v))
    integrands = {
        sde.Divergence("squared_hellinger"): (np.sqrt(u) - np.sqrt(v)) ** 2 / 2,
        sde.Divergence("kl"): u * log_ratio - v * excess,
        sde.Divergence("renyi", order=order): v * (np.expm1(order * log_ratio) - order * excess),
    }
    found = []
    for divergence, integrand in integrands.items():
        total, outer = (
            integrand.sum() * cell,
            abs(points - axes.mean(axis=1)[:, None]) > 0.45 * np.ptp(axes, axis=1)[:, None],
        )
        if abs(integrand[outer.any(axis=0)]).sum() * cell < 1e-12 * abs(total):
            found.append((fp.Between(divergence), np.log1p(total) / (order - 1) if divergence.order else total))
    level, formula = round(float(means[0].sum() + rng.normal() * stds[0, 0]), 3), " + ".join(p.variables)
    found.append((fp.Mean(p.field(f"step({formula} - {level})")), above(laws[0], np.ones(d), level)))
    found.append((fp.Mean(p.field("x^2"), of="gap"), (points[0] ** 2 * (u - v)).sum() * cell))
    if d == 1:

        def gap(x):
            return float(np.subtract(*(density(law, np.array([[x]], LONG)) for law in laws))[0])

        crossings = np.flatnonzero(np.diff(u > v) & (v[1:] > 1e-40))
        edges = [axes[0, 0], *(brentq(gap, *axes[0, i : i + 2]) for i in crossings), axes[0, -1]]
        nodes, weights = np.polynomial.legendre.leggauss(12)
        total = 0
        for low, high in itertools.pairwise(edges):
            cuts = np.linspace(low, high, 2 + int((high - low) / stds.min() / 2))
            x = (cuts[:-1, None] + np.diff(cuts)[:, None] * (1 + nodes) / 2).astype(LONG)
            values = np.subtract(*(density(law, x.reshape(1, -1)) for law in laws)).reshape(x.shape)
            total += abs((values @ weights).sum() * (cuts[1] - cuts[0]) / 4)
        found.append((fp.Between(sde.Divergence("total_variation")), total))
    gap_round_off = 2e-17 / (abs(u - v).sum() * cell)
    sizes = [(points[0] ** 2 * abs(u - v)).sum() * cell if getattr(o, "of", "") == "gap" else x for o, x in found]
    return [(o, float(x), float(size * gap_round_off)) for (o, x), size in zip(found, sizes, strict=True)]


def problem(seed):
    rng = np.random.default_rng(seed)
    d, rows = int(rng.choice([1, 1, 1, 2])), int(rng.integers(2, 4))
    curvature = rng.uniform(-0.3, 2, size=(rows + 1 if rng.random() < 0.3 else 1, 2 * d - 1)) * [1, 0.3, 1][: 2 * d - 1]
    table = np.hstack([np.broadcast_to(curvature, (rows + 1, 2 * d - 1)), rng.normal(size=(rows + 1, d))])
    n = 10 ** int(rng.choice([1, 2, 4, 8]))
    data = sde.Dataset(table[:-1], 1 + rng.multinomial(n - rows, np.ones(rows) / rows))
    size = rng.choice([0, 0, 1, 1, 2, 4]).item() or "full"
    kinds = 1 if size == "full" else math.comb(size + rows, rows)
    steps = int(10 ** rng.uniform(0, 2.5)) if kinds == 1 else max(int(math.log(300 // d**3) / math.log(kinds)), 1)
    sizes = 10 ** rng.uniform(-4, -0.4) / np.arange(1, steps + 1) ** rng.choice([0, 0.5])
    settings = {
        "step_sizes": sizes * min(1, 4 / sizes.sum()),
        "beta": 10 ** rng.uniform(-0.3, 1.7),
        "initial": sde.Gaussian(rng.normal(size=d), rng.choice([0, 0.05, 0.5, 1.5])),
        "batch_size": size,
        "sampling": str(rng.choice(["with_replacement", "without_replacement"])),
        "weight_decay": rng.choice([0, 0.5]),
    }
    p, q = (sde.SGLD(OBJECTIVES[d], x, **settings) for x in (data, data.replace(0, table[rng.integers(1, rows + 1)])))
    return p, q, steps, 10.0 ** rng.choice([-3, -4, -4, -6]), rng


def trials(seed):
    """For each observable: its curve, the truth, its error beyond the truth's round-off, and the seconds taken."""
    p, q, steps, rtol, rng = problem(seed)
    with np.errstate(all="ignore"):
        cases = truths(p, q, steps, rng)
    for observable, truth, round_off in cases:
        began = time.process_time()
        (curve,) = fp.measure(p, q, [steps], [observable], rtol=rtol)
        yield curve, truth, max(abs(curve.values[0] - truth) - round_off, 0), time.process_time() - began


def main(problems=400, first=0):
    shares, converged = [], []
    for seed in range(first, first + problems):
        for curve, truth, error, seconds in trials(seed):
            shares.append(error / curve.error[0] if error else 0.0)
            converged.append(curve.converged)
            if not (shares[-1] <= 1 and curve.converged and seconds < 3):
                print(
                    f"seed {seed}, {curve.label}: {curve.values[0]:.8g} ± {curve.error[0]:.1e}, true {truth:.8g};",
                    end=" ",
                )
                print(f"{seconds:.1f} s {curve.reason}", flush=True)
    print(
        f"{len(shares)} values, {np.mean(converged):.1%} converged, {np.sum(np.array(shares) > 1)} outside their bars"
    )
    print(f"true error over bar: median {np.nanmedian(shares):.2g}, largest {np.nanmax(shares):.2g}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
