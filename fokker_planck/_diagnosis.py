"""What a problem has that grids must know of beforehand: kinks, narrow features and abrupt moments."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np

import sde
from fokker_planck._axis import Array, mesh
from fokker_planck._features import Feature, abrupt_stretches, kinks_of, narrow_features
from fokker_planck._problem import Problem
from fokker_planck._quadrature import find_roots

SCAN = 2049  # points at which the argument of a kink is searched for zeros
TIME = -1


class Diagnosis:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.fields = [field for fields in problem.drifts for field in fields]
        self.densities = [law for law in problem.origins if isinstance(law, sde.Density)]
        self._turns: dict[float, Array] = {}

    @cached_property
    def _kinks(self) -> list[tuple[sde.Field, set[int]]]:
        """Each kink of the drifts, with the axes that it depends on."""
        schedules = [p.beta_schedule for p in self.problem.processes if p.beta_schedule is not None]
        return _with_axes([*(self.problem.potentials or self.fields), *schedules])

    @cached_property
    def smooth(self) -> bool:
        """Whether the high-order stencil is worth trying."""
        walled = self.problem.p.boundary == "reflecting" or (self.problem.periodic and self._has_seam())
        rough_start = any(kinks_of(density.field) or _is_cut_off(density) for density in self.densities)
        return not (walled or rough_start) and all(axes == {TIME} for _, axes in self._kinks)

    def _has_seam(self) -> bool:
        """Whether a drift on a periodic domain fails to join up smoothly."""
        walls = self.problem.walls
        inside = walls[:, :1] + np.ptp(walls, axis=1)[:, None] * np.linspace(0, 0.9, 7) ** (
            1 + 0.3 * np.arange(len(walls))[:, None]
        )
        for field, k in product(self.fields, range(len(walls))):
            shifted = inside + np.ptp(walls[k]) * (np.arange(len(walls)) == k)[:, None]
            here, there = (field(*points, t=0.37) for points in (inside, shifted))
            if not np.all(abs(here - there) <= 1e-9 * abs(here).max() + 1e-12 * field.magnitude(*inside, t=0.37).max()):
                return True
        return False

    def aligned(self, box: Array, horizon: float) -> bool:
        """Whether every kink can be put on nodes: none is oblique, moves, or may hide in a Python function."""
        functions = [field for field in self.fields if not field.is_formula]
        hidden = self.problem.potentials is None and narrow_features(functions, box, (0.0, horizon))
        return not hidden and all(len(axes) == 1 for _, axes in self._kinks)

    def breaks(self, axis: int, low: float, high: float) -> Array:
        """The kinks and jumps of the drifts and the starts that lie across `axis`."""
        kinks = self._kinks + _with_axes([density.field for density in self.densities])
        ends = [end for density in self.densities for end in density.box[axis] if low < end < high]
        return np.union1d(ends, _zeros([kink for kink, axes in kinks if axes == {axis}], axis, low, high))

    def features(self, box: Array, horizon: float, steps: bool = False) -> list[Feature]:
        """Those of p's drift, and those of the difference of the drifts, which may be invisible beside it.

        With `steps`, sudden rises count too. Nested grids would all put such a rise at the same node.
        """
        potentials = self.problem.potentials
        fields = self.fields if potentials is None or all(f.is_formula for f in potentials) else potentials
        if steps:
            fields = fields + [
                row[k].derivative(k) for row in self.problem.drifts for k in range(len(row)) if row[k].is_formula
            ]
        found = narrow_features(fields, box, (0.0, horizon))
        return found + [
            f for density in self.densities for f in narrow_features([density.field], np.array(density.box), (0, 0))
        ]

    def turns(self, horizon: float) -> Array:
        """Times, ending with `horizon`, between which nothing abrupt happens to the drifts or to beta."""
        if self.problem.autonomous:
            return np.array([horizon])
        if horizon not in self._turns:
            fields = [
                f for f in [*self.fields, *(p.beta_schedule for p in self.problem.processes)] if f and f.uses_time
            ]
            marks = [np.linspace(0, horizon, 5 if all(field.is_formula for field in fields) else 65)]
            marks.append(_zeros([kink for kink, axes in self._kinks if axes == {TIME}], TIME, 0, horizon))
            times = np.linspace(0, horizon, 2**14)
            places = self.problem.starts[0].extent(2) @ [[0.83, 0.47, 0.11], [0.17, 0.53, 0.89]]
            for field in (field for field in fields if field.is_formula):
                values = field(*places[: field.dimension], t=times[:, None])
                for stretch in abrupt_stretches(TIME, times, values, 1e-12 * np.nanmax(abs(values), initial=0)):
                    if not np.any((stretch.low < marks[1]) & (marks[1] < stretch.high)):
                        marks.append(stretch.points(TIME))
            turns = np.unique(np.clip(np.concatenate(marks), 0, horizon))
            self._turns[horizon] = turns[np.append(np.diff(turns) > 1e-12 * horizon, True) & (turns > 0)]
        return self._turns[horizon]


def _is_cut_off(density: sde.Density) -> bool:
    """Whether it has not died out by the faces of its box. Even nodes misplace such an edge erratically."""
    nodes = [np.linspace(low, high, 41) for low, high in density.box]
    values = np.broadcast_to(density(*mesh(nodes)), (41,) * len(nodes))
    return any(values.take([0, 1, -2, -1], k).max() > 1e-13 * values.max() for k in range(len(nodes)))


def _with_axes(fields: Sequence[sde.Field]) -> list[tuple[sde.Field, set[int]]]:
    symbols = {sde.TIME: TIME} | {sde.coordinate(k): k for k in range(3)}
    kinks = [kink for field in fields for kink in kinks_of(field)]
    return [
        (kink, {symbols[s] for term in kink.terms for s in term.basis.free_symbols if s in symbols}) for kink in kinks
    ]


def _zeros(kinks: Sequence[sde.Field], axis: int, low: float, high: float) -> Array:
    """Of functions of one axis. A second pass, with the zeros found, separates pairs about an inner kink."""
    scan, zeros = np.linspace(low, high, SCAN), np.empty(0)
    for _ in range(2):
        found = [zeros]
        for kink in kinks:

            def on_axis(x: Array, kink: sde.Field = kink) -> Array:
                return kink(*(x if k == axis else 0.0 for k in range(kink.dimension)), t=x if axis == TIME else 0.0)

            signs = np.sign(on_axis(scan))
            crossed = np.flatnonzero(signs[:-1] * signs[1:] < 0)
            found.append(scan[1:-1][(signs[1:-1] == 0) & ((signs[:-2] != 0) | (signs[2:] != 0))])
            if len(crossed):
                found.append(find_roots(on_axis, scan[crossed], scan[crossed + 1]))
        zeros = np.unique(np.concatenate(found))
        if not any(kink.kinks() for kink in kinks):
            break
        scan = np.union1d(scan, zeros)
    return zeros
