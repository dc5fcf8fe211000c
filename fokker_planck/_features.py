"""Finding features of a field that are narrow enough for every coarse grid to step over."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import sde
from fokker_planck._axis import Array


@dataclass(frozen=True)
class Feature:
    """Between `low` and `high` on `axis`, the field varies on the scale `width`."""

    axis: int
    low: float
    high: float
    width: float

    def points(self, axis: int) -> Array:
        """Points close enough together to see the feature."""
        count = int(min((self.high - self.low) / self.width, 200)) + 2
        return np.linspace(self.low, self.high, count if axis == self.axis else 0)


def narrow_features(fields: Sequence[sde.Field], box: Array, span: tuple[float, float]) -> list[Feature]:
    return []
