"""Formulas that see w through one direction for each row, as linear models do. They are one-dimensional problems."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations, product

import numpy as np
import sympy

from verification._constants import _boxes, _gauges
from verification._constants._affine import slopes, through_affine_forms
from verification._constants._branch import BranchAndBound
from verification._constants._maximise import budget, maximise
from verification._constants._model import Expressions, Formula, Model, entries
from verification._constants._problem import Problem
from verification._constants._supremum import Array, Supremum, largest

_MOST_FORMS = 12
_FEW_ROWS = 8  # the pairs in directions with this few rows are listed, and searched together


@lru_cache(maxsize=256)
def _along_a_line(formula: Formula) -> tuple[Formula, Expressions] | None:
    """The formula with each affine part as stretch * v + offset, and those parts' slopes [part * coordinate]."""
    outer, forms = through_affine_forms(formula.expression, formula.variables)
    if not 0 < len(forms) <= _MOST_FORMS:
        return None
    v, origin = sympy.Dummy(real=True), dict.fromkeys(formula.variables, sympy.S.Zero)
    stretches = {name: sympy.Dummy(real=True) for name in forms}
    line = outer.xreplace({name: stretches[name] * v + form.xreplace(origin) for name, form in forms.items()})
    found = [origin | (slopes(form, frozenset(formula.variables)) or {}) for form in forms.values()]
    reduced = Formula(line, (v,), (*stretches.values(), *formula.features), formula.constants)
    return reduced, tuple(slope for part in found for slope in part.values())


@dataclass(frozen=True)
class Ridge:
    """f(w; row) = line(dot(w, directions[row]); row)."""

    line: Model
    directions: Array

    @staticmethod
    def of(model: Model) -> Ridge | None:
        dimension = len(model.formula.variables)
        if dimension == 1 or (reduced := _along_a_line(model.formula)) is None:
            return None
        count = len(model.rows)
        vectors = model.evaluate(reduced[1]).reshape(count, -1, dimension)
        longest = vectors[range(count), np.linalg.norm(vectors, axis=2).argmax(axis=1)]
        longest[~longest.any(axis=1), 0] = 1.0
        leading = longest[range(count), (longest != 0).argmax(axis=1)]
        directions = longest * (np.sign(leading) / np.linalg.norm(longest, axis=1))[:, None]
        stretches = np.einsum("rkd,rd->rk", vectors, directions)
        across = np.linalg.norm(vectors - stretches[..., None] * directions[:, None], axis=2)
        if not (across <= 1e-13 * np.abs(stretches)).all():
            return None
        return Ridge(Model(reduced[0], np.hstack([stretches, model.rows])), directions)

    def lifted(self, found: Supremum) -> Supremum:
        """A result on the line, with its point in R^d."""
        return replace(found, point=tuple((found.point[0] * self.directions[found.rows[0]] + 0.0).tolist()))

    def largest_difference(self, order: int) -> Supremum:
        """Of the value or the gradient, between any two rows."""
        groups = np.unique(np.round(self.directions, 12) + 0.0, axis=0, return_inverse=True)[1]
        if not groups.any():
            return self._within(np.arange(len(groups)), order)
        target = entries(self.line.formula, order, False)
        whole = maximise(Problem(self.line, target, _gauges.norm))
        if whole.blow_up:  # a row of another direction can be held still meanwhile
            other = int(np.argmax(groups != groups[whole.rows[0]]))
            return replace(self.lifted(whole), rows=(whole.rows[0], other))
        searches = [self._each_row(Problem(self.line, target, gauge)) for gauge in (_gauges.value, _gauges.minus_value)]
        signs = np.array([[1.0], [-1.0]])
        reached = signs * [np.maximum(search.lower, -1e100) for search in searches]
        limits = signs * [np.minimum(search.upper, 1e100) for search in searches]
        # Rows of different directions move independently, and a norm is largest at the ends of their ranges.
        axes = self.directions if order else np.ones((len(groups), 1))
        lower, (i, j, end_i, end_j) = _farthest(reached, axes, groups)
        targets = [searches[end].points[:, row].sum() for end, row in ((end_i, i), (end_j, j))]
        point = np.linalg.lstsq(self.directions[[i, j]], targets, rcond=None)[0]
        upper = _farthest(limits, axes, groups)[0]
        found = Supremum(lower, max(lower, upper) if upper < 1e90 else np.inf, tuple(point.tolist()), (i, j))
        shared = [np.flatnonzero(groups == group) for group in np.flatnonzero(np.bincount(groups) > 1)]
        contenders = [rows for rows in shared if np.ptp(limits[:, rows]) > found.lower]
        if pairs := [pair for rows in contenders if len(rows) <= _FEW_ROWS for pair in combinations(rows, 2)]:
            problem = Problem(self.line, entries(self.line.formula, order, True), _gauges.norm)
            found = largest(
                found, self.lifted(maximise(problem, problem.tree.leaves[np.transpose(pairs)], found.lower))
            )
        for rows in contenders:
            if len(rows) > _FEW_ROWS:
                found = largest(found, self._within(rows, order, found.lower))
        return found

    def _within(self, rows: np.ndarray, order: int, floor: float = -np.inf) -> Supremum:
        """Between rows that share a direction."""
        model = Model(self.line.formula, self.line.rows[rows])
        found = maximise(Problem(model, entries(model.formula, order, True), _gauges.norm), floor=floor)
        return self.lifted(replace(found, rows=tuple(rows[list(found.rows)].tolist())))

    @staticmethod
    def _each_row(problem: Problem) -> BranchAndBound:
        boxes = _boxes.grid([_boxes.first_edges(2)] * len(problem.variables))
        search = BranchAndBound(problem, boxes, problem.tree.leaves[None], each_row=True)
        search.run(budget(problem))
        return search


def _farthest(ends: Array, axes: Array, groups: np.ndarray) -> tuple[float, tuple[int, int, int, int]]:
    """The largest |a axes[i] - b axes[j]| for a and b among the `ends` [end, row] of rows i, j in different groups."""
    best, where = -1.0, (0, 0, 0, 0)
    for start, (end_i, end_j) in product(range(0, len(groups), 256), product(range(2), repeat=2)):
        block = slice(start, start + 256)
        a, b = ends[end_i, block, None], ends[end_j, start:]
        squares = (a - b) ** 2 + 2 * a * b * (1 - axes[block] @ axes[start:].T)
        squares[groups[block, None] == groups[start:]] = -1.0
        i, j = np.unravel_index(np.argmax(squares), squares.shape)
        if squares[i, j] > best:
            best, where = float(squares[i, j]), (start + int(i), start + int(j), end_i, end_j)
    return max(best, 0.0) ** 0.5, where
