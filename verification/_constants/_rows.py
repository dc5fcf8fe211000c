"""Data rows in a binary tree, so that branch and bound can rule out whole groups of rows, and of pairs, at once."""

import numpy as np

from verification._constants._supremum import Array, Indices


class RowTree:
    """Node 1 is the root, and node k has children 2k and 2k + 1. Each holds the range of its rows' parameters.

    A choice of rows is an array [side, box] of nodes, with one side, or two for a difference between two rows.
    """

    def __init__(self, parameters: Array) -> None:
        count = len(parameters)
        # Sorting by labels first, then by the other columns, puts similar rows under one node.
        columns = sorted(parameters.T, key=lambda column: -len(np.unique(column)))
        order = np.lexsort(columns) if columns else np.arange(count)
        self.first_leaf = 1 << (count - 1).bit_length()
        self.leaves = np.argsort(order) + self.first_leaf
        rows = np.pad(order, (0, self.first_leaf - count), mode="edge")
        low = high = parameters[rows].T
        starts = np.arange(self.first_leaf)
        levels = [(low, high, starts)]
        while len(starts) > 1:
            low, high = np.minimum(low[:, ::2], low[:, 1::2]), np.maximum(high[:, ::2], high[:, 1::2])
            starts = starts[::2]
            levels.append((low, high, starts))
        lows, highs, all_starts = (
            np.concatenate(part, axis=-1) for part in zip(levels[-1], *levels[::-1], strict=True)
        )
        self.ranges = np.stack([lows, highs], axis=1)  # [parameter, 2, node]
        self._starts, self._rows, self._count = all_starts, rows, count

    def top(self, sides: int) -> Indices:
        """A few choices that together cover every row, or every pair of different rows."""
        nodes = np.ones((sides, 1), dtype=np.intp)
        for _ in range(3):
            nodes = self.divide(nodes)[0]
        return nodes

    def row(self, nodes: Indices) -> Indices:
        """The first row under each node."""
        return self._rows[self._starts[nodes]]

    def is_divisible(self, nodes: Indices) -> np.ndarray:
        return nodes[0] < self.first_leaf

    def divide(self, nodes: Indices) -> tuple[Indices, Indices]:
        """The choices one level down, and the parent of each. Leaves stay as they are."""
        sides = len(nodes)
        inner = self.is_divisible(nodes)
        turns = np.indices((2,) * sides).reshape(sides, 1, -1)
        children = np.where(inner[:, None], 2 * nodes[..., None] + turns, nodes[..., None])
        keep = (self._starts[children] < self._count).all(axis=0)
        if sides == 2:  # each unordered pair once
            keep &= (children[0] < children[1]) | ((children[0] == children[1]) & self.is_divisible(children))
        keep = np.where(inner[:, None], keep, np.arange(2**sides) == 0)
        return children[:, keep], np.nonzero(keep)[0]
