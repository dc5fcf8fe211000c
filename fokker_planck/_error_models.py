"""From the values on successive levels to one value and its error bar."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fokker_planck._axis import Array, Flags


class ErrorModel(Protocol):
    @property
    def needs(self) -> int:
        """The number of levels that give a finite bar."""

    def __call__(self, values: Array, noise: Array) -> tuple[Array, Array]:
        """`values` is [level, ...]. Differences under `noise` are round-off."""


@dataclass(frozen=True)
class Geometric:
    """For schemes whose error falls by a large factor from level to level, with no series to extrapolate.

    The bar is the last change, which is about the error of the level before. Two levels can agree by accident, so
    the change before that, divided by the most that a level is trusted to `gain`, counts too.
    """

    gain: float = 10.0
    safety: float = 2.0
    needs: int = 3
    slowest: float = 0.0  # the safety where the changes barely fall, as they do beside a kink that nobody declared

    def __call__(self, values: Array, noise: Array) -> tuple[Array, Array]:
        if len(values) < self.needs:
            return values[-1], np.full(values[-1].shape, np.inf)
        changes = abs(np.diff(values[-3:], axis=0))
        before = np.pad(changes[0], [(1, 1)] + [(0, 0)] * (values.ndim - 2), mode="edge")
        fall = changes[-1] / np.maximum(np.max([before[:-2], before[1:-1], before[2:]], axis=0), noise + 1e-300)
        last = changes[-1] * np.maximum(self.safety, self.slowest * np.minimum(2 * fall, 1) ** 2)
        return values[-1], np.maximum(last, self.safety * changes[0] / self.gain)


@dataclass(frozen=True)
class Extrapolated:
    """For schemes whose error is a series in h^2, on levels with `cells[0]`, `cells[1]`, ... cells to a unit.

    Where the changes do not follow the series, the finest value is returned as it is, with a wide bar. `smooth` is
    false if a kink lies between nodes, which leaves only the first term of the series.
    """

    cells: Sequence[int]
    smooth: bool = True
    needs: int = 5

    def __call__(self, values: Array, noise: Array) -> tuple[Array, Array]:
        if len(values) < self.needs:
            return values[-1], np.full(values[-1].shape, np.inf)
        squares = 1.0 / np.array(self.cells[: len(values)][-5:]) ** 2
        last, base = values[-5:] - values[-1], values[-1]
        steps = -np.diff(squares).reshape((-1,) + (1,) * base.ndim)
        slopes = np.diff(last, axis=0) / steps
        changes = abs(np.diff(last, axis=0))
        # A tail of changes that fall like h, which is slower than any of the schemes, would sum to this.
        first_order = changes[-3:] / -np.diff(np.sqrt(squares))[-3:].reshape(steps[-3:].shape) * np.sqrt(squares[-1])
        wide = 4 * first_order.max(axis=0)
        if not self.smooth:
            value, error = self._despite_kinks(values)
            return np.where(error < wide, value, base), np.minimum(error, wide)
        three, four, five = (np.tensordot(_weights_at_zero(squares[-k:]), last[-k:], 1) for k in (3, 4, 5))
        narrow = np.maximum(30 * abs(five - four), 6 * abs(four - three))  # covers even a first-order error
        # Either the slope against h^2 has settled, or it is changing sign and the next term has settled.
        bends = np.diff(slopes, axis=0) / (squares[:-2] - squares[2:]).reshape(steps[1:].shape)
        settled = _steady(slopes[-2:], 0.25) | _steady(bends[-2:], 0.25) | (changes.max(axis=0) <= 50 * noise)
        trusted = settled & (narrow < wide)
        return np.where(trusted, base + five, base), np.where(trusted, narrow, wide)

    def _despite_kinks(self, values: Array) -> tuple[Array, Array]:
        """Only the h^2 term is removed, between levels far enough apart that its irregular share is not magnified."""
        cells, results = np.array(self.cells[: len(values)]), []
        for fine in range(len(values) - 4, len(values)):
            coarse = max(np.searchsorted(cells, cells[fine] / 1.6, side="right") - 1, 0)
            results.append(values[fine] + (values[fine] - values[coarse]) / ((cells[fine] / cells[coarse]) ** 2 - 1))
        scatter = np.max(
            [abs(result - results[-1]) * (n / cells[-1]) ** 2 for result, n in zip(results, cells[-4:], strict=True)],
            axis=0,
        )
        return results[-1], 8 * scatter + 0.03 * abs(results[-1] - values[-1])


def _steady(pair: Array, share: float) -> Flags:
    return abs(pair[1] - pair[0]) <= share * abs(pair[1])


def _weights_at_zero(points: Array) -> Array:
    """The weights that extrapolate the polynomial through `points` to zero."""
    others = ~np.eye(len(points), dtype=bool)
    return np.prod(np.where(others, points / np.where(others, points - points[:, None], 1), 1), axis=1)
