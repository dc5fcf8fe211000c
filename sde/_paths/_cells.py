"""End points of paths sorted into cells of equal count, and a divergence's terms on those cells."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._divergences import Divergence
from .._threads import run_in_threads
from ._bars import Samples
from ._pairs import Weights

HUGE = 1e200  # Terms are capped here, so that sums of them stay finite.
_FEWEST_IN_A_CELL = 24
_FEWEST_CELLS = 256
_FEWEST_EFFECTIVE = 6.0  # Paths of each law in a cell, for its mass to be trusted.
_PIECE = 2**14


class Sample(NamedTuple):
    points: NDArray[np.float64]
    weights: Weights

    def masses(self, paths: NDArray[np.intp]) -> Samples:
        """dP/dM, dQ/dM and their difference."""
        log_p, log_q, log_ratio = (column[paths] for column in self.weights)
        p, q = np.exp(np.maximum(log_p, -300)), np.exp(np.maximum(log_q, -300))
        return np.stack([p, q, np.copysign(np.maximum(p, q) * np.expm1(-np.abs(log_ratio)), log_ratio)])


class Layout(NamedTuple):
    """`side` groups along each axis, and each group halved along each axis into cells (quartered, on a line)."""

    dimension: int
    side: int

    @property
    def groups(self) -> int:
        return self.side**self.dimension

    @property
    def cells(self) -> int:
        return self.groups * max(4, 2**self.dimension)

    @classmethod
    def with_cells(cls, dimension: int, cells: float) -> Layout:
        return cls(dimension, max(2, round((cells / cls(dimension, 1).cells) ** (1 / dimension))))

    @classmethod
    def suited_to(cls, sample: Sample) -> Layout:
        """As fine as leaves the noise within a cell small beside the signal between cells."""
        size, dimension = sample.points.shape
        pilot = cls.with_cells(dimension, 128)
        gaps = sample.masses(pilot.order(sample.points[: 2**16]))[2].reshape(pilot.cells, -1)
        signal, total = float(np.mean(gaps.mean(axis=1) ** 2)), float(np.mean(gaps**2))
        # Laws that barely overlap (total near 4) need large cells to catch the few paths of the other.
        wanted = 12 * (total - signal) / max(signal, 1e-300) + 48 / dimension + total / 4 * size / _FEWEST_CELLS
        return cls.with_cells(dimension, min(max(size / wanted, _FEWEST_CELLS), size / _FEWEST_IN_A_CELL))

    def order(self, points: NDArray[np.float64]) -> NDArray[np.intp]:
        """Paths cell by cell, cut at quantiles of the principal axes. The last few, too few to fill cells, are left."""
        points = points[: len(points) // self.cells * self.cells]
        if self.dimension == 1:
            return np.argsort(points[:, 0])
        centred = np.ascontiguousarray(points.T) - points.mean(axis=0)[:, None]
        centred /= np.maximum(np.abs(centred).mean(axis=1, keepdims=True), 1e-300)
        axes = np.einsum("ia,ip->ap", np.linalg.eigh(np.einsum("ip,jp->ij", centred, centred))[1], centred)
        order = np.arange(len(points))[None]
        for parts in (self.side, 2):
            for axis in axes:
                order = np.take_along_axis(order, np.argsort(axis[order]), axis=1).reshape(len(order) * parts, -1)
        return order.ravel()


class Cells:
    """Every array here has one entry a path, in `order`. The integrand is homogeneous, so sums serve for means."""

    def __init__(self, divergence: Divergence, sample: Sample, layout: Layout) -> None:
        self.divergence, self.layout = divergence, layout
        self.order = layout.order(sample.points)
        self._masses = sample.masses(self.order)
        masses = self._masses[:2].reshape(2, layout.groups, layout.cells // layout.groups, -1)
        enough = masses.sum(axis=-1) ** 2 >= _FEWEST_EFFECTIVE * np.einsum("...i,...i", masses, masses)
        enough &= masses.max(axis=-1) > 1e-100  # Weights at the floor only look alike.
        # Total variation does not care how small the smaller mass is.
        self.resolved = self._spread(enough.all(axis=(0, 2))) | (divergence.kind == "total_variation")

    def _spread(self, values: NDArray) -> NDArray:
        return np.repeat(values, len(self.order) // values.shape[-1], axis=-1)

    def _sums(self, count: int) -> Samples:
        return self._masses.reshape(3, count, -1).sum(axis=-1)

    def _integrand(self, masses: Samples) -> Samples:
        pieces = np.array_split(masses, math.ceil(masses.shape[1] / _PIECE), axis=1)
        return np.minimum(np.concatenate(run_in_threads(lambda piece: self.divergence.integrand(*piece), pieces)), HUGE)

    def pseudo_values(self, count: int) -> Samples:
        """The jackknife on `count` runs of paths: what each path adds to the term of its run."""
        sums = self._sums(count)
        without = self._spread(sums) - self._masses
        without[:2] = np.maximum(without[:2], 1e-140)
        return self._spread(self._integrand(sums)) - self._integrand(without)

    def credited(self, count: int, paths: float) -> Samples:
        """Each path's share of the term of its run, if the scarcer law had that many more paths there."""
        p, q, gap = self._sums(count)
        added = np.minimum(2 * paths, np.abs(gap))
        terms = self._integrand(np.stack([p + added * (gap < 0), q + added * (gap > 0), gap - np.copysign(added, gap)]))
        return self._spread(terms * count / len(self.order))

    def by_path(self, values: Samples) -> Samples:
        result = np.empty_like(values)
        result[self.order] = values
        return result
