"""The cells of one axis at the coarsest level. Finer levels cut every cell into equal parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fokker_planck._axis import Array, Axis, Flags
from fokker_planck._features import Feature

RIM = 0.06  # of the length of the axis
ORDER = 6
CLOSEST = 1e-13  # relative to the position: breaks closer than this are one


@dataclass(frozen=True, eq=False)
class Mesh:
    """`edges` include all the `breaks`. An end is `open` unless a wall stands there."""

    edges: Array
    breaks: Array
    open: tuple[bool, bool]
    periodic: bool

    @classmethod
    def build(
        cls, ends: Array, walls: Array, periodic: bool, breaks: Array, size: float, features: Sequence[Feature]
    ) -> Mesh:
        """Cells of at most `size`, which shrink gradually to the width of each feature."""
        low, high = walls if periodic else np.clip(ends, *walls)
        breaks = np.unique(np.concatenate([[low, high], breaks[(breaks > low) & (breaks < high)]]))
        breaks = breaks[np.append(True, np.diff(breaks) > CLOSEST * np.maximum(abs(breaks[1:]), 1e-100))]
        breaks[-1] = high
        edges = subdivided(breaks, np.ceil(np.diff(breaks) / size - 1e-9).astype(int))
        mesh = cls(edges, breaks, (bool(low > walls[0]), bool(high < walls[1])), periodic)
        lows, highs, widths = np.array([[f.low, f.high, f.width] for f in features]).reshape(-1, 3).T[:, :, None]
        while len(features):
            distance = np.maximum(np.maximum(lows - mesh.edges[1:], mesh.edges[:-1] - highs), 0)
            wanted = np.maximum(np.min(widths + distance / 2, axis=0), 100 * CLOSEST * abs(mesh.edges[1:]))
            if not (coarse := np.diff(mesh.edges) > 1.01 * wanted).any():
                break
            mesh = mesh.halved(coarse)
        return mesh

    def halved(self, cells: Flags) -> Mesh:
        return replace(self, edges=subdivided(self.edges, 1 + cells))

    def axis(self, parts: int, order: int = ORDER) -> Axis:
        nodes = subdivided(self.edges, parts)
        half = np.diff(nodes) / 2
        weights = np.append(half, 0) + np.append(0, half)
        if self.periodic:
            weights[0] += weights[-1]
            nodes, weights = nodes[:-1], weights[:-1]
        return Axis(nodes, weights, self.breaks, order, self.periodic, rim=self._rim)

    def panels(self, parts: int) -> Axis:
        """Gauss points in each part of each cell, for a law that is known outright and may jump at the breaks."""
        edges = subdivided(self.edges, parts)
        return Axis(*Axis(edges, edges, edges).gauss_rule(ORDER), edges, ORDER, rim=self._rim)

    @property
    def _rim(self) -> tuple[float, float]:
        width = RIM * (self.edges[-1] - self.edges[0])
        return width * self.open[0], width * self.open[1]


def subdivided(edges: Array, parts: ArrayLike) -> Array:
    """Each interval cut into that many equal parts."""
    counts = np.broadcast_to(parts, len(edges) - 1).astype(int)
    cell = np.repeat(np.arange(len(counts)), counts)
    within = np.arange(len(cell)) - (np.cumsum(counts) - counts)[cell]
    return np.append(edges[cell] + within * (np.diff(edges) / counts)[cell], edges[-1])
