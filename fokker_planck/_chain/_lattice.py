"""An evenly spaced grid, and densities held on it as splines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fokker_planck._axis import Array, Axis
from fokker_planck._chain._splines import PAD, gather, sharpen
from fokker_planck._refinement import OutOfReach

MOST_NODES = 3_000_000


def grid_points(axes: list[Array]) -> Array:
    """Every node of a tensor grid, [axis, node]."""
    return axes[0][None] if len(axes) == 1 else np.array(np.meshgrid(*axes, indexing="ij")).reshape(len(axes), -1)


def hull(*boxes: Array) -> Array:
    """The smallest box, [axis, 2], that holds the given ones."""
    corners = np.concatenate(boxes, axis=1)
    return np.stack([corners.min(axis=1), corners.max(axis=1)], axis=1)


@dataclass(frozen=True, eq=False)
class Lattice:
    low: Array
    spacing: Array
    shape: NDArray[np.int64]

    @classmethod
    def covering(cls, box: Array, spacing: Array) -> Lattice:
        counts = np.maximum(np.ceil((box[:, 1] - box[:, 0]) / spacing) + 1, 2 * PAD)
        if not np.log(counts).sum() <= np.log(MOST_NODES):
            raise OutOfReach(f"the law has detail so fine for its width that it needs over {MOST_NODES:,} nodes")
        return cls(box.mean(axis=1) - spacing * (counts - 1) / 2, spacing, counts.astype(np.int64))

    @cached_property
    def size(self) -> int:
        return int(self.shape.prod())

    @cached_property
    def volume(self) -> float:
        """Of one cell."""
        return float(self.spacing.prod())

    @cached_property
    def nodes(self) -> list[Array]:
        return [low + h * np.arange(count) for low, h, count in zip(self.low, self.spacing, self.shape, strict=True)]

    @cached_property
    def points(self) -> Array:
        return grid_points(self.nodes)

    @cached_property
    def box(self) -> Array:
        return np.array([(nodes[0], nodes[-1]) for nodes in self.nodes])

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(Axis.uniform(nodes) for nodes in self.nodes)

    def cells(self, points: Array) -> Array:
        """Points, [axis, point], counted in cells from the first node."""
        if points is self.__dict__.get("points"):  # the nodes themselves, without round-off
            return np.indices(tuple(self.shape), float).reshape(len(points), -1)
        return (points - self.low[:, None]) / self.spacing[:, None]

    def interpolate(self, values: Array, points: Array) -> Array:
        """The splines through values[row, node], at the points."""
        return gather(sharpen(values, self.shape, PAD), self.shape, self.cells(points))
