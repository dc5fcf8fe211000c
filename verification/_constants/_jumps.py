"""Where a formula or its gradient jumps. Derivatives taken on either side of a jump cannot see it."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from verification._constants import _boxes, _gauges
from verification._constants._model import Entries, Model, entries
from verification._constants._problem import Problem, switches
from verification._constants._supremum import Array, Indices, Supremum

_MOST_CELLS = 50_000


@dataclass(frozen=True)
class Jumps:
    """Jumps met along lines: at `points` [coordinate, jump] for `rows`, by `sizes` in the direction of travel."""

    points: Array
    rows: Indices
    sizes: Array
    complete: bool  # whether there can be no others

    def blow_up(self, sign: int, how: str) -> Supremum | None:
        """An infinite supremum if some jump has this sign, or any sign if it is 0."""
        for index in np.flatnonzero(self.sizes * sign >= 0)[:1]:
            point = tuple((np.round(self.points[:, index], 9) + 0.0).tolist())
            return Supremum(np.inf, np.inf, point, (int(self.rows[index]),), blow_up=how + " at {variables} = {point}")
        return None


@lru_cache(maxsize=64)
def find_jumps(model: Model, order: int) -> Jumps:
    """Of the value (order 0) or of the slope (order 1). One dimension is covered whole, more by random lines."""
    target = entries(model.formula, order, False)
    dimension = len(target.variables)
    arguments = [call.args[0] for call in switches(target.expressions) if call.has(*target.variables)]
    if not arguments:
        return Jumps(np.empty((dimension, 0)), np.empty(0, dtype=np.intp), np.empty(0), True)
    random = np.random.default_rng(0)
    rows = np.arange(len(model.rows)) if dimension == 1 else random.permutation(np.arange(64) % len(model.rows))
    origins = random.normal(size=(dimension, len(rows))) / dimension
    directions = random.normal(size=(dimension, len(rows))) if dimension > 1 else np.ones((1, len(rows)))
    lines = _Lines(model, origins, directions, rows)
    roots = [lines.zeros(replace(target, expressions=(argument,))) for argument in arguments]
    where, line = (np.concatenate([root[part] for root in roots]) for part in (0, 1))

    def change(distance: float) -> Array:
        """The least size that the change across each zero surely has, with its sign."""
        step = distance * np.maximum(np.abs(where), 1.0)
        after, before = (lines.enclose(target, _boxes.around((where + side)[None])[0], line) for side in (step, -step))
        ends = after - before[:, ::-1]
        if order:
            slope = directions[:, None, line]
            ends = np.where(slope > 0, ends, ends[:, ::-1]) * slope
        low, high = ends.sum(axis=0)
        return np.where(low > 0, low, np.where(high < 0, high, 0.0))

    coarse, fine = change(1e-9), change(1e-12)
    real = np.abs(fine) > 0.5 * np.abs(coarse)  # the change of a continuous function shrinks with the distance
    points = origins[:, line] + directions[:, line] * where
    nearest = np.flatnonzero(real)[np.argsort(np.abs(points[:, real]).sum(axis=0))]
    complete = dimension == 1 and all(root[2] for root in roots)
    return Jumps(points[:, nearest], rows[line[nearest]], fine[nearest], complete)


@dataclass(frozen=True)
class _Lines:
    """The lines origin + s * direction, each with its data row."""

    model: Model
    origins: Array
    directions: Array
    rows: Indices

    def enclose(self, target: Entries, spans: Array, lines: Indices) -> Array:
        problem = _problem(self.model, target)
        axes = [target.variables.index(variable) for variable in problem.variables]
        boxes = np.sort(self.origins[axes][:, None, lines] + self.directions[axes][:, None, lines] * spans, axis=1)
        return problem.enclose(boxes, problem.tree.leaves[self.rows[lines]][None])

    def zeros(self, target: Entries) -> tuple[Array, Indices, bool]:
        """Where an expression changes sign, on which lines, and whether that is everywhere."""
        cells = _boxes.grid([np.array([-1e12, -1e6, -1e2, -1.0, 1.0, 1e2, 1e6, 1e12])])
        lines = np.repeat(np.arange(len(self.rows)), cells.shape[2])
        cells, complete = np.tile(cells, len(self.rows)), True
        while True:
            low, high = self.enclose(target, cells[0], lines)[0]
            kept = np.flatnonzero((low < 0) & (high > 0))
            complete &= kept.size <= _MOST_CELLS
            kept = kept[np.argsort(np.abs(cells[0, 0, kept]), kind="stable")[:_MOST_CELLS]]
            cells, lines = cells[..., kept], lines[kept]
            middles = _boxes.centres(cells)[0]
            if (cells[0, 1] - cells[0, 0] <= 1e-13 * np.maximum(np.abs(middles), 1.0)).all():
                return middles, lines, complete
            cells, parents = _boxes.divide(cells, int(np.clip(1000 / kept.size, 4, 64)))
            lines = lines[parents]


@lru_cache(maxsize=16)
def _problem(model: Model, target: Entries) -> Problem:
    return Problem(model, target, _gauges.value)
