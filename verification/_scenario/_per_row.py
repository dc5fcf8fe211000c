"""Questions about single data rows: which two pull the most apart, and whether a formula suits them."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sde

Array = NDArray[np.float64]

_ROWS_COMPARED = 2000
_ENTRIES_AT_ONCE = 50_000
_TIE = 1e-7


def farthest_pair(objective: sde.Objective, rows: Array, present: NDArray[np.bool_], sigma0: float) -> tuple[int, int]:
    """The rows i, which is present, and j whose gradients differ most in mean square under N(0, sigma0^2 I).

    Of pairs that tie, the first is taken. The choice only has to be a good one: every claim holds for any pair.
    """
    function = _over_rows(objective)
    nodes, weights = _nodes(objective.dimension) if sigma0 else (np.zeros((1, objective.dimension)), np.ones(1))
    candidates = np.arange(len(rows))
    if len(rows) > _ROWS_COMPARED:
        candidates = np.union1d(_outermost(function, rows, sigma0, objective.dimension), np.argmax(present))
    slopes = _slopes(function, rows[candidates], sigma0 * nodes, weights)
    squares = (slopes**2).sum(axis=1)
    distances = np.maximum(squares[:, None] + squares - 2 * slopes @ slopes.T, 0)
    distances[~present[candidates]] = -1
    np.fill_diagonal(distances, -1)
    first, second = divmod(int(np.argmax(distances >= distances.max() * (1 - _TIE))), len(candidates))
    return int(candidates[first]), int(candidates[second])


def check_defined(formula: sde.Objective, rows: Array) -> None:
    """Refuse a formula that has no value at some row and weights near 0. Noise takes the dynamics everywhere."""
    half = np.random.default_rng(0).uniform(-1, 1, size=(formula.dimension, 4))
    weights = np.hstack([half, -half])
    for row, node in np.argwhere(np.isnan(_over_rows(formula)(weights, rows)))[:1]:
        values = zip((*formula.variables, *formula.features), (*weights[:, node], *rows[row]), strict=True)
        place = ", ".join([f"{name} = {value:.3g}" for name, value in values][-8:])
        raise sde.InputError(f"it is undefined at {place}. It must have a value at every weight, for every example")


def silencing_labels(formulas: Iterable[sde.Objective], rows: Array) -> list[str]:
    """The features that take the values 0 and 1, and at 0 make a formula blind to all the other features."""
    found = {}
    for formula in formulas:
        for column, name in enumerate(formula.features):
            labels = rows[:, column]
            if "[" in name or set(np.unique(labels)) != {0, 1} or rows.shape[1] == 1:
                continue
            generator = np.random.default_rng(0)
            weights, trials = generator.normal(size=(formula.dimension, 8)), generator.normal(size=(16, rows.shape[1]))
            trials[:, column] = np.repeat([0, 1], 8)
            at_zero, at_one = np.split(_over_rows(formula)(weights, trials), 2)
            if (at_zero == at_zero[0]).all() and (at_one != at_one[0]).any():
                found[name] = True
    return list(found)


def _over_rows(objective: sde.Objective) -> Callable[[Array, Array], Array]:
    """f as a function of w[coordinate, node] and z[row, feature], with values [row, node]."""
    names = dict(objective.space.layout + objective.feature_layout)
    joint = sde.Objective(objective.formula, names, (), objective.constants).at([])
    return lambda w, z: joint(*w, *z.T[:, :, None])


def _nodes(dimension: int) -> tuple[Array, Array]:
    """A rule for means under N(0, I): a grid in up to three dimensions, and a fixed sample above."""
    if dimension > 3:
        half = np.random.default_rng(0).normal(size=(max(2, 512 // dimension), dimension))
        return np.vstack([half, -half]), np.ones(2 * len(half))
    reach, count = {1: (7, 560), 2: (5, 24), 3: (4, 8)}[dimension]
    nodes = np.stack(np.meshgrid(*[np.linspace(-reach, reach, count)] * dimension), axis=-1).reshape(-1, dimension)
    return nodes, np.exp(-(nodes**2).sum(axis=1) / 2)


def _slopes(function: Any, rows: Array, nodes: Array, weights: Array, directions: Array | None = None) -> Array:
    """Each row's gradient at the nodes, as one vector, centred and scaled. Differences need no symbolic work."""
    if directions is None:
        dimension = nodes.shape[1]
        directions = np.tile(np.eye(dimension), (len(nodes), 1))
        nodes, weights = np.repeat(nodes, dimension, axis=0), np.repeat(weights, dimension)
    step = 1e-5 * (np.abs(nodes).max() or 1.0) * directions
    ahead, behind = np.ascontiguousarray((nodes + step).T), np.ascontiguousarray((nodes - step).T)
    parts = np.array_split(rows, min(len(rows), 1 + len(rows) * len(nodes) // _ENTRIES_AT_ONCE))
    with np.errstate(all="ignore"):
        slopes = np.vstack([function(ahead, part) - function(behind, part) for part in parts]) * np.sqrt(weights)
        slopes = np.nan_to_num(slopes - slopes.mean(axis=0), nan=0, posinf=0, neginf=0)
    return slopes / (np.abs(slopes).max() or 1.0)


def _outermost(function: Any, rows: Array, sigma0: float, dimension: int) -> NDArray[np.intp]:
    """Of too many rows to compare in pairs, those whose gradients lie farthest out, on a cheaper sample of nodes."""
    nodes, directions = np.random.default_rng(0).normal(size=(2, 32, dimension))
    slopes = _slopes(function, rows, sigma0 * nodes, np.ones(len(nodes)), directions)
    squares = (slopes**2).sum(axis=1)
    anchor, found = np.zeros(len(nodes)), []
    for _ in range(4):  # farthest from the centre, then from the farthest row found, and so on
        distances = squares - 2 * slopes @ anchor
        found.append(np.argpartition(-distances, _ROWS_COMPARED // 4)[: _ROWS_COMPARED // 4])
        anchor = slopes[np.argmax(distances)]
    return np.concatenate(found)
