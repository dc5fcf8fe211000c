"""Branch and bound over boxes of R^d and groups of data rows."""

import numpy as np

from verification._constants import _boxes
from verification._constants._problem import Problem
from verification._constants._supremum import PROVED_RTOL, Array, Indices, Supremum

_CHEAP = 600  # up to about this many boxes, a round costs only NumPy's overhead
_BATCH = 6000
_NEAR = 1e4
_ROUND_OFF = 1e-12  # relative to the typical size of the function


class BranchAndBound:
    """Keeps `lower <= supremum <= upper` while it narrows the gap.

    With `each_row`, `nodes` are leaves and there is one supremum for each data row instead of one in all.
    Boxes that cannot exceed `floor` are of no interest.
    """

    def __init__(
        self, problem: Problem, boxes: Array, nodes: Indices, *, each_row: bool = False, floor: float = -1e300
    ) -> None:
        self._problem, self._each_row, self._floor = problem, each_row, max(floor, -1e300)
        groups = len(problem.tree.leaves) if each_row else 1
        self.lower = np.full(groups, -np.inf)
        self._settled = np.full(groups, -np.inf)  # the largest upper bound of a box that is no longer held
        self.points = np.zeros((len(boxes), groups))
        self._rows = np.repeat(problem.tree.row(nodes[:, :1]), groups, axis=1)
        self._slack = 0.0
        self._spent = 0
        self._boxes, self._nodes, self._ends = boxes[..., :0], nodes[:, :0], np.empty((2, 0))
        self._admit(np.repeat(boxes, nodes.shape[1], axis=2), np.tile(nodes, boxes.shape[2]), 1e-10)

    @property
    def upper(self) -> Array:
        upper = np.maximum(self._settled, self.lower)
        np.maximum.at(upper, self._groups(self._nodes), self._ends[1])
        return upper

    def result(self) -> Supremum:
        point, rows = self._problem.embed(self.points[:, 0]), tuple(self._rows[:, 0].tolist())
        return Supremum(float(self.lower[0]), float(self.upper[0]), point, rows, self._slack)

    def offer(self, points: Array, nodes: Indices, values: Array) -> None:
        """Take note of values that are attained."""
        groups = self._groups(nodes)
        np.maximum.at(self.lower, groups, values)
        best = np.flatnonzero(values == self.lower[groups])
        best = best[np.argsort(-np.abs(points[:, best]).sum(axis=0))]  # among ties the nearest is written last
        self.points[:, groups[best]] = points[:, best]
        self._rows[:, groups[best]] = self._problem.tree.row(nodes[:, best])

    def run(self, budget: int) -> None:
        """Refine until the gap is closed, or until about `budget` boxes have been examined in all."""
        tree, dimension = self._problem.tree, len(self._boxes)
        while self._ends.size and self._spent < budget:
            if np.isposinf(self._settled).all() and self._spent > budget / 8:
                break  # no proof can come any more, and the search for a larger value has had its share
            row_pieces = 2 ** len(self._nodes) if tree.is_divisible(self._nodes).any() else 1
            chosen = self._most_promising(max(_BATCH // (row_pieces * 2**dimension), 3))
            nodes, parents = tree.divide(self._nodes[:, chosen])
            pieces = int(np.clip((_CHEAP / parents.size) ** (1 / max(dimension, 1)), 2, 64))
            boxes, parents = _boxes.divide(self._boxes[..., chosen][..., parents], pieces)
            self._keep(~chosen)
            # Ten digits come almost free at an isolated maximum; along a ridge or a plateau they do not.
            crowded = chosen.sum() > 100 * len(self.lower)
            rtol = 0.9 * PROVED_RTOL if self._spent > budget / 3 else 1e-6 if crowded else 1e-10
            self._admit(boxes, nodes[:, parents], rtol)

    def _groups(self, nodes: Indices) -> Indices:
        return self._problem.tree.row(nodes[0]) if self._each_row else np.zeros(nodes.shape[1], dtype=np.intp)

    def _most_promising(self, count: int) -> np.ndarray:
        """By upper bound, to close the gap; by value, to polish; and nearby, lest hopeless tails hide a spike."""
        attained, upper = self._ends
        chosen = np.full(upper.size, upper.size <= count)
        if upper.size > count:
            near = (np.abs(self._boxes) < _NEAR).all(axis=(0, 1))
            for merit in (attained, np.where(near, upper, -np.inf), upper):
                chosen[np.argpartition(np.where(chosen, np.inf, -merit), count // 3)[: count // 3]] = True
        return chosen

    def _admit(self, boxes: Array, nodes: Indices, rtol: float) -> None:
        problem = self._problem
        self._spent += max(nodes.shape[1], _CHEAP)
        points = _boxes.centres(boxes)
        ends, size = problem.first_look(boxes, points, nodes)
        self._slack = self._slack or _ROUND_OFF * size + 1e-280
        self.offer(points, nodes, ends[0])
        open_ = self._is_open(ends, nodes, rtol)
        if open_.any() and len(boxes):
            ends[1, open_] = np.fmin(ends[1, open_], problem.second_look(boxes[..., open_], nodes[:, open_]))
        divisible = _boxes.is_divisible(boxes) | problem.tree.is_divisible(nodes)
        if problem.has_jumps and len(boxes) == 1:
            # A cell that has shrunk to a jump holds only the two one-sided values, and its neighbours hold those.
            ends[1, ~divisible & np.isfinite(ends[1]) & (np.abs(points[0]) < _NEAR**3)] = -np.inf
        np.maximum.at(self._settled, self._groups(nodes[:, ~divisible]), ends[1, ~divisible])
        self._boxes = np.concatenate([self._boxes, boxes[..., divisible]], axis=2)
        self._nodes = np.concatenate([self._nodes, nodes[:, divisible]], axis=1)
        self._ends = np.concatenate([self._ends, ends[:, divisible]], axis=1)
        open_ = self._is_open(self._ends, self._nodes, rtol)
        np.maximum.at(self._settled, self._groups(self._nodes[:, ~open_]), self._ends[1, ~open_])
        self._keep(open_)

    def _is_open(self, ends: Array, nodes: Indices, rtol: float) -> np.ndarray:
        lower = np.maximum(self.lower, self._floor)
        return ends[1] > (lower + rtol * np.abs(lower) + self._slack / 2)[self._groups(nodes)]

    def _keep(self, mask: np.ndarray) -> None:
        self._boxes, self._nodes, self._ends = self._boxes[..., mask], self._nodes[:, mask], self._ends[:, mask]
