"""A training set, as rows with counts, so that its size costs nothing."""

from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import finite_array
from ._errors import InputError

MAX_SIZE = 2**53


class Dataset:
    """`points[row, feature]`, each row present `counts[row]` times (once by default). A flat list is one feature."""

    counts: NDArray[Any]

    def __init__(self, points: ArrayLike, counts: ArrayLike | None = None) -> None:
        self._fill(points, counts)
        if (self.counts != np.round(self.counts)).any():
            raise InputError(f"counts must be whole numbers, not {self.counts[self.counts % 1 != 0][0]}")
        self.counts = self.counts.astype(np.int64)
        self.counts.flags.writeable = False

    @classmethod
    def weighted(cls, points: ArrayLike, counts: ArrayLike) -> Dataset:
        """Counts may be fractional: a law is smooth in them, which quadrature over data sets relies on."""
        dataset = cls.__new__(cls)
        dataset._fill(points, counts)
        return dataset

    def _fill(self, points: ArrayLike, counts: ArrayLike | None) -> None:
        array = finite_array(points, "the data")
        self.points = array[:, None] if array.ndim == 1 else array
        if self.points.ndim != 2 or not len(self.points):
            raise InputError(f"the data must be a table with at least one row, not of shape {array.shape}")
        self.counts = finite_array(np.ones(len(array)) if counts is None else counts, "counts")
        if self.counts.shape != (len(array),):
            raise InputError(f"there are {self.counts.size} counts for {len(array)} rows")
        if (self.counts < 0).any() or not 0 < self.counts.sum() <= MAX_SIZE:
            raise InputError(f"counts must be at least 0, with a sum from 1 to {MAX_SIZE:.0e}")

    @cached_property
    def n(self) -> int:
        return round(self.counts.sum().item())

    @cached_property
    def weights(self) -> tuple[Fraction, ...]:
        """Each row's exact share of the data."""
        counts = [Fraction(count) for count in self.counts.tolist()]
        total = sum(counts)
        return tuple(count / total for count in counts)

    def replace(self, index: int, example: ArrayLike) -> Dataset:
        """The neighbour in which one copy of row `index` is `example`. Rows keep their numbers."""
        if not isinstance(index, int | np.integer) or not 0 <= index < len(self.points):
            raise InputError(f"cannot replace row {index!r}: the rows are 0 to {len(self.points) - 1}")
        if self.counts[index] < 1:
            raise InputError(f"cannot replace row {index}: its count is 0")
        row = finite_array(example, "the replacement").ravel()
        if row.size != self.points.shape[1]:
            raise InputError(f"the replacement has {row.size} value(s), but the rows have {self.points.shape[1]}")
        points, counts = self.points, self.counts.copy()
        counts[index] -= 1
        if (equal := np.flatnonzero((points == row).all(axis=1))).size:
            counts[equal[0]] += 1
        else:
            points, counts = np.vstack([points, row]), np.append(counts, 1)
        return Dataset(points, counts) if counts.dtype.kind == "i" else Dataset.weighted(points, counts)

    def __repr__(self) -> str:
        return f"Dataset(n={self.n}, rows={len(self.points)}, features={self.points.shape[1]})"
