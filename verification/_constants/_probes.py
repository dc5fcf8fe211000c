"""Evidence from points: a multistart climb for lower bounds, and tests that recognise an infinite supremum."""

from dataclasses import replace

import numpy as np

from verification._constants._problem import Problem
from verification._constants._supremum import Array, Indices, Supremum

OUTWARDS = "it grows without bound as {variables} goes to infinity in the direction {point}"
AT_A_POINT = "it grows without bound near {variables} = {point}"

_NEAR_RADII = np.array([1e3, 1e6, 1e9, 1e12])
_FAR_RADII = np.array([1e18, 1e24, 1e30, 1e36])


def _start(problem: Problem, found: Supremum) -> tuple[Array, Indices]:
    point = [found.point[problem.entries.variables.index(variable)] for variable in problem.variables]
    return np.array(point)[:, None], problem.tree.leaves[list(found.rows)][:, None]


def climb(problem: Problem, found: Supremum, *, swap_rows: bool) -> Supremum:
    """Raise the lower bound: scatter points at all scales, then breed from the best with steps of all sizes."""
    random = np.random.default_rng(0)
    points, nodes = _start(problem, found)
    dimension, brood = len(points), 400
    values = problem.attained(points, nodes)
    for generation in range(int(np.clip(6000 / (len(problem.program) + 1), 4, 40))):
        if replace(found, lower=values[0]).is_tight:
            break
        parents = random.integers(len(values), size=brood)
        smallest, greatest = (-1.5, 4.0) if generation < 2 else (-generation / 4, 0.5)
        scales = 10 ** random.uniform(smallest, greatest, brood)
        steps = random.normal(size=(dimension, brood)) * scales * (random.random((dimension, brood)) < 0.7)
        born = steps if generation < 2 else points[:, parents] + steps
        swapped = swap_rows & (random.random((problem.sides, brood)) < (1.0 if generation < 2 else 0.1))
        rows = np.where(swapped, random.choice(problem.tree.leaves, swapped.shape), nodes[:, parents])
        values = np.append(values, problem.attained(born, rows))
        best = np.argsort(-values, kind="stable")[: max(30 - generation, 4)]
        points, nodes, values = np.hstack([points, born])[:, best], np.hstack([nodes, rows])[:, best], values[best]
    if values[0] <= found.lower:
        return found
    rows_found = tuple(problem.tree.row(nodes[:, 0]).tolist())
    return replace(found, lower=float(values[0]), point=problem.embed(points[:, 0]), rows=rows_found)


def _keeps_rising(values: Array) -> np.ndarray:
    """For values [stage, ray] at evenly spaced logarithms: whether the rises fail to die out, as log log's do."""
    rises = np.diff(values, axis=0)
    steady = (rises > 1e-9 * np.abs(values[1:])).all(axis=0) & (rises[1:] > 0.5 * rises[:-1]).all(axis=0)
    return steady | (values[-1] > 1e100)


def blow_up_outwards(problem: Problem, found: Supremum, *, swap_rows: bool) -> Supremum | None:
    """Look along rays. Call this only when intervals give no finite bound, since rays end somewhere."""
    random = np.random.default_rng(0)
    best, best_nodes = _start(problem, found)
    dimension = len(best)
    axes = np.hstack([np.eye(dimension), -np.eye(dimension)])
    is_far = np.abs(best) >= max(1e-3 * np.abs(best).max(), 1e-300)
    through_best = np.where(is_far, best, 0.0) / max(np.abs(best).max(), 1e-300)
    directions = np.hstack([through_best, axes, axes, random.normal(size=(dimension, 8 * (dimension > 1)))])
    count = directions.shape[1]
    origins = np.hstack([np.where(is_far, 0.0, best), random.normal(size=(dimension, count - 1)) / dimension**0.5])
    swapped = swap_rows & (np.arange(count) > 2 * dimension)
    nodes = np.where(swapped, random.choice(problem.tree.leaves, (problem.sides, count)), best_nodes)
    # Several points at each radius, so that a growing oscillation is seen near a crest.
    radii = np.append(_NEAR_RADII, _FAR_RADII)[:, None] * random.uniform(1.0, 1.05, 8 if dimension <= 3 else 1)
    points = origins[:, None, None] + directions[:, None, None] * radii[..., None]
    values = problem.attained(points.reshape(dimension, -1), np.tile(nodes, radii.size))
    near, far = values.reshape(2, len(_NEAR_RADII), -1, count).max(axis=2)
    grows = (_keeps_rising(near) & (near[-1] > 100 * np.abs(near[0]))) | _keeps_rising(far)
    if not grows.any():
        return None
    ray = int(np.argmax(grows))
    direction = directions[:, ray] / np.linalg.norm(directions[:, ray])
    rows = tuple(problem.tree.row(nodes[:, ray]).tolist())
    return Supremum(max(found.lower, float(values.max())), np.inf, problem.embed(direction), rows, blow_up=OUTWARDS)


def blow_up_on_the_way(problem: Problem, found: Supremum) -> Supremum | None:
    """Growth like a power all the way to a far best point: w cos(w^2), whose phase round-off hides farther out."""
    best, nodes = _start(problem, found)
    if (distance := float(np.linalg.norm(best))) < 1e5:
        return None
    shares = np.geomspace(1e-5, 0.1, 5)[:, None] * np.linspace(0.8, 1.0, 64)
    peaks = problem.attained(best * shares.ravel(), np.tile(nodes, shares.size)).reshape(shares.shape).max(axis=1)
    if not (np.append(peaks[1:], found.lower) > 1.5 * np.abs(peaks)).all():
        return None
    return replace(found, point=problem.embed(np.round(best[:, 0] / distance, 3) + 0.0), blow_up=OUTWARDS)


def blow_up_nearby(problem: Problem, found: Supremum) -> Supremum | None:
    """Whether the values keep rising on the way in to the best point, which branch and bound has chased."""
    best, nodes = _start(problem, found)
    dimension = len(best)
    directions = np.hstack([np.eye(dimension), -np.eye(dimension)])
    distances = np.array([1e-3, 1e-5, 1e-7, 1e-9]) * max(1.0, np.abs(best).max())
    points = best[:, None] + directions[:, None] * distances[:, None]
    values = problem.attained(points.reshape(dimension, -1), np.tile(nodes, points[0].size))
    if not _keeps_rising(values.reshape(len(distances), -1)).any():
        return None
    return replace(found, upper=np.inf, point=problem.embed(np.round(best[:, 0], 9) + 0.0), blow_up=AT_A_POINT)
