"""The gradients of several objectives at many points."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np

import sde
from fokker_planck._axis import Array
from fokker_planck._refinement import OutOfReach

MOST_ENTRIES = 40_000_000  # in one array of drifts


def check_size(moves: int, points: Array) -> None:
    if moves * points.size > MOST_ENTRIES:
        raise OutOfReach(f"{moves:,} kinds of batch at {points.shape[1]:,} points would not fit in memory")


class Gradients:
    """Of each of the `objectives`, plus weight decay."""

    def __init__(self, objectives: Sequence[sde.Field], decay: float) -> None:
        self.objectives, self.decay = objectives, decay

    def __sub__(self, other: Gradients) -> Gradients:
        differences = [a - b for a, b in zip(self.objectives, other.objectives, strict=True)]
        return Gradients([difference.collected() for difference in differences], self.decay - other.decay)

    @cached_property
    def blend(self) -> sde.Field:
        """A sum of the objectives in which none cancels another."""
        parts = list(zip(_unequal(len(self.objectives)), self.objectives, strict=True))
        return sde.Field.combination(self.objectives[0].dimension, parts)

    @property
    def is_flat(self) -> bool:
        """Whether there is nothing but the weight decay."""
        return all(field.is_zero for field in self.blend.gradient())

    @property
    def is_zero(self) -> bool:
        return self.decay == 0 and self.is_flat

    def __call__(self, points: Array) -> Array:
        """[objective, axis, point]."""
        values = self._undecayed(points)
        return values + self.decay * points if self.decay else values

    def _undecayed(self, points: Array) -> Array:
        check_size(len(self.objectives), points)
        return np.array([[field(*points) for field in objective.gradient()] for objective in self.objectives])


class RowGradients(Gradients):
    """Of one objective at each row of some data. A formula is evaluated for all the rows at once."""

    def __init__(self, objective: sde.Objective, rows: Array, decay: float) -> None:
        self.objective, self.rows, self.decay = objective, rows, decay

    @cached_property
    def objectives(self) -> Sequence[sde.Field]:  # type: ignore[override]
        return [self.objective.at(row) for row in self.rows]

    @cached_property
    def blend(self) -> sde.Field:
        return self.objective.average(self.rows, _unequal(len(self.rows)))

    def _undecayed(self, points: Array) -> Array:
        if self.objective.expression is None:
            return super()._undecayed(points)
        check_size(len(self.rows), points)
        joint, features = _with_features_as_coordinates(self.objective), self.rows.T[:, :, None]
        return np.stack([joint.derivative(axis)(*points[:, None], *features) for axis in range(len(points))], axis=1)


def _unequal(count: int) -> list[float]:
    return np.sqrt(np.arange(count) + 2.3).tolist()


@lru_cache(maxsize=64)
def _with_features_as_coordinates(objective: sde.Objective) -> sde.Field:
    d, count = objective.dimension, len(objective.features)
    assert objective.expression is not None
    expression = objective.expression.xreplace({sde.parameter(i): sde.coordinate(d + i) for i in range(count)})
    return sde.Field.from_expression(
        expression, d + count, {(0.0,) * count + objective.space.constant_values: Fraction(1)}
    )
