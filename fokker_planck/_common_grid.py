"""The laws of many processes on one grid, so that they can be mixed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import sde
from fokker_planck._axis import Array, along
from fokker_planck._measure import estimates
from fokker_planck._observables import DensityAt, Mean
from fokker_planck._snapshot import Reading, Snapshot

MOST_VALUES = 60_000_000
_MOST_NODES = {1: 8000, 2: 300, 3: 70}  # on an axis
_PILOTS = 6


@dataclass(frozen=True, eq=False)
class CommonGrid:
    """`masses[process, time, node]` sum to 1 over the nodes, and `error[time]` bounds the L1 error of any of them.

    The nodes marked `coarse` form a grid of twice the spacing, on which the error of a sum over nodes shows.
    """

    masses: Array
    coarse: NDArray[np.bool_]
    error: Array
    reason: str = ""


@dataclass(frozen=True, eq=False)
class _MassesOn(DensityAt):
    """The mass at each of `shape` even nodes, in a box [axis, side] of its own for each time."""

    boxes: dict[float, Array] = field(default_factory=dict)
    shape: tuple[int, ...] = ()

    def read(self, snapshot: Snapshot) -> Reading:
        values = np.empty((len(snapshot.times), len(self.points)))
        for row, (time, density) in enumerate(zip(snapshot.times, snapshot.p, strict=True)):
            for k, (low, high) in enumerate(self.boxes[time]):
                spacing = (high - low) / (self.shape[k] - 1)
                matrix = snapshot.axes[k].interpolation(low + spacing * np.arange(self.shape[k]))
                density = along(matrix, density, k) * spacing
            values[row] = density.ravel()
        return Reading(values, np.broadcast_to(values.max(axis=1)[:, None], values.shape), np.zeros(values.shape))


def common_grid(processes: Sequence[Any], times: ArrayLike, *, rtol: float = 1e-6) -> CommonGrid:
    """The laws at each of the positive `times`. The grid is first tried out on a few of the processes."""
    times, d = sde.check_times(processes[0], times), processes[0].dimension
    pilots = [processes[k] for k in np.unique(np.linspace(0, len(processes) - 1, _PILOTS).astype(int))]
    means, stds = np.swapaxes([_moments(process, times) for process in pilots], 0, 1)
    if not (np.isfinite(means).all() and np.all(stds > 0)):
        raise sde.InputError("the laws have no density or no finite variance at some of the times")
    boxes = np.stack([(means - 8 * stds).min(axis=0), (means + 8 * stds).max(axis=0)], axis=-1)
    nodes = np.max(np.ptp(boxes, axis=-1) / stds.min(axis=0), axis=0) * (5 if d == 1 else 2.4)
    for chosen in (pilots, processes):
        for _ in range(6):
            most = min(_MOST_NODES[d], (MOST_VALUES / (len(processes) * len(times))) ** (1 / d))
            shape = tuple(int(count) // 2 * 2 + 1 for count in np.minimum(nodes, most))
            table = _tabulated(chosen, times, boxes, shape, rtol)
            masses = table.masses.reshape(*table.masses.shape[:2], *shape)
            faces = [np.moveaxis(masses, 2 + k, -1)[..., [0, -1]] for k in range(d)]
            cut = np.stack([face.sum(axis=tuple(range(2, 1 + d))).max(axis=0) for face in faces], axis=1) > rtol / 300
            rough = abs(2**d * table.masses[..., table.coarse].sum(axis=-1) - 1).max() > rtol and nodes.max() < most
            if table.reason or not (cut.any() or rough):
                break
            wider = boxes + cut * np.ptp(boxes, axis=-1)[..., None] * [-0.3, 0.3]
            nodes, boxes = (
                nodes * np.max(np.ptp(wider, axis=-1) / np.ptp(boxes, axis=-1), axis=0) * (1 + 0.7 * rough),
                wider,
            )
        if len(pilots) == len(processes):
            break
    totals = table.masses.sum(axis=-1, keepdims=True)
    return replace(table, masses=table.masses / totals, error=table.error + 2 * abs(totals[..., 0] - 1).max(axis=0))


def _moments(process: Any, times: Array) -> tuple[Array, Array]:
    """Means and standard deviations, [time, axis]."""
    d = process.dimension
    fields = [sde.Field.from_expression(sde.coordinate(k) ** power, d) for power in (1, 2) for k in range(d)]
    found = estimates(process, None, times, [Mean(f) for f in fields], 1e-5, 0.0)
    first, second = np.reshape([estimate.values for estimate in found], (2, d, -1)).swapaxes(1, 2)
    with np.errstate(all="ignore"):
        return first, np.sqrt(np.maximum(second - first**2, 1e-9 * second))


def _tabulated(processes: Sequence[Any], times: Array, boxes: Array, shape: tuple[int, ...], rtol: float) -> CommonGrid:
    indices = np.indices(shape).reshape(len(shape), -1)
    observable = _MassesOn(indices.T.astype(float), None, dict(zip(times.tolist(), boxes, strict=True)), shape)
    masses, error, reason = np.empty((len(processes), len(times), indices.shape[1])), np.zeros(len(times)), ""
    with sde.progress(len(processes), "data sets") as advance:
        for row, process in enumerate(processes):
            (found,) = estimates(process, None, times, [observable], rtol, 0.0)
            masses[row], error = np.maximum(found.values, 0), np.maximum(error, found.error.sum(axis=1))
            reason = reason or found.reason
            advance()
    return CommonGrid(masses, ~np.any(indices % 2, axis=0), error, reason)
