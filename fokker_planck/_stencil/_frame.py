"""An evenly spaced box of nodes, laid out for the kernels, with the problem's coefficients on it."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from fokker_planck._axis import Array, Axis, mesh
from fokker_planck._job import reserve
from fokker_planck._problem import Problem
from fokker_planck._stencil._kernels import REACH, Coefficients, Layout, apply_generator, resample
from fokker_planck._stencil._lanes import aligned, whole_lanes

ARRAYS = 50  # held at once for each law, most of them Krylov vectors
HARMLESS_PECLET = (7, 50)  # of a cell at an edge, where the flow leaves the box and where it enters


class Frame:
    """Nodes from `box[axis, 0]` to `box[axis, 1]`, at most `spacing` apart. Whatever reaches an end is lost.

    In a periodic problem, an axis that would reach round the whole period is closed up instead.
    """

    def __init__(self, problem: Problem, box: Array, spacing: Array) -> None:
        self.problem, self.dimension = problem, problem.dimension
        periods = problem.walls[:, 1] - problem.walls[:, 0]
        self.closed = problem.periodic & (box[:, 1] - box[:, 0] >= periods - 2 * spacing)
        self.box = np.where(self.closed[:, None], problem.walls, box)
        lengths = self.box[:, 1] - self.box[:, 0]
        cells = np.maximum(np.ceil(lengths / spacing - 1e-9), 2 * REACH)
        reserve(np.prod(cells + 2 * REACH), ARRAYS * len(problem.processes))
        self.spacing, self.shape = lengths / cells, tuple(int(n) for n in cells + ~self.closed)
        self.nodes = [
            low + h * np.arange(n) for low, h, n in zip(self.box[:, 0], self.spacing, self.shape, strict=True)
        ]
        # Two ghosts absorb nearly all. The little that a stencil sees beyond them is the next row's empty edge.
        ghosts = 2 * REACH if self.closed.any() else 2
        *outer, row = (self.shape[0], *(n + ghosts for n in self.shape[1:]))
        self.padded = (*outer, whole_lanes(row))
        self.size, self.volume = math.prod(self.padded), float(np.prod(self.spacing))
        self.state_shape = (len(problem.processes), self.size)
        self.shared: dict[Any, Any] = {}
        self._damping: Array | None = None

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(
            Axis(nodes, np.full(len(nodes), h), ends, 2 * REACH, periodic=True, seamless=True)
            if closed
            else Axis.uniform(nodes)
            for nodes, h, ends, closed in zip(self.nodes, self.spacing, self.box, self.closed, strict=True)
        )

    @cached_property
    def coordinates(self) -> tuple[Array, ...]:
        return mesh(self.nodes)

    @cached_property
    def layout(self) -> Layout:
        strides = np.array([math.prod(self.padded[k + 1 :]) for k in range(self.dimension)])
        wraps = np.zeros((self.dimension, 2, 0), np.int64)
        if self.closed.any():
            numbers = self.unpack(np.arange(self.size))
            wraps = np.zeros((self.dimension, 2, 2 * REACH * numbers.size // min(self.shape)), np.int64)
            for k in np.flatnonzero(self.closed):
                first, last = (numbers.take(range(a, a + REACH), k).ravel() for a in (0, self.shape[k] - REACH))
                turn = self.shape[k] * strides[k]
                wraps[k, :, : 2 * len(first)] = (
                    np.concatenate([first + turn, last - turn]),
                    np.concatenate([first, last]),
                )
        halo = whole_lanes(REACH * int(strides[0]))
        scratch, inside = aligned(np.zeros, self.dimension + 1, self.size + 2 * halo), self.pack(np.ones(self.shape))
        return Layout(np.array(self.shape), strides, self.spacing, inside, wraps, scratch, halo)

    def unpack(self, flat: Any) -> Any:
        """A view [..., *nodes] of [..., flat node]."""
        return flat.reshape(flat.shape[:-1] + self.padded)[(..., *map(slice, self.shape))]

    def pack(self, values: Array) -> Array:
        flat = np.zeros((*values.shape[: -self.dimension], self.size))
        self.unpack(flat)[...] = values
        return flat

    def coefficients(self, t: float) -> Coefficients:
        drift = self._steady_drift
        for law, axis in self._moving:
            self.unpack(drift[law, axis])[...] = self.problem.drift_at(law, axis, t, self.coordinates)
        diffusion = self.problem.diffusion(t)
        if self._damping is None:  # set once, so that it puts no kinks in time
            self._damping = self._against_short_waves(self.unpack(drift[0]), diffusion[0])
        return Coefficients(drift, diffusion, self._damping)

    def _against_short_waves(self, drift: Array, diffusion: float) -> Array:
        """The shortest waves run against the flow and bounce off the edges. Where diffusion is too weak, damp them."""
        faces = [np.append(-drift[k].take(0, k), drift[k].take(-1, k)) for k in range(self.dimension)]
        out, back = np.array([(face.max(), -face.min()) for face in faces]).T * self.spacing / diffusion
        excess = np.maximum(np.maximum(out - HARMLESS_PECLET[0], back - HARMLESS_PECLET[1]), 0)
        return excess * ~self.closed / self.spacing**2 / 4**REACH

    @cached_property
    def _moving(self) -> list[tuple[int, int]]:
        return [
            (law, k)
            for law, fields in enumerate(self.problem.drifts)
            for k, field in enumerate(fields)
            if field.uses_time
        ]

    @cached_property
    def _steady_drift(self) -> Array:
        drift = np.zeros((self.state_shape[0], self.dimension, self.size))
        for law, axis in np.ndindex(drift.shape[:2]):
            if (law, axis) not in self._moving and not self.problem.drifts[law][axis].is_zero:
                self.unpack(drift[law, axis])[...] = self.problem.drift_at(law, axis, 0.0, self.coordinates)
        return drift

    def velocity(self, t: float, state: Array) -> Array:
        out = np.empty(self.state_shape)
        apply_generator(self.layout, self.coefficients(t), 1.0, state, out)
        return out

    def adopt(self, other: Frame, state: Array) -> Array:
        """A state of another frame, interpolated on to this one."""
        values = other.unpack(state)
        for k, nodes in enumerate(self.nodes):
            turn = np.ptp(self.box[k]) / other.spacing[k] if self.closed[k] and not other.closed[k] else 0.0
            lines = np.ascontiguousarray(values).reshape(math.prod(values.shape[: k + 1]), other.shape[k], -1)
            moved = resample(lines, (nodes - other.box[k, 0]) / other.spacing[k], bool(other.closed[k]), turn)
            values = moved.reshape(*values.shape[: k + 1], len(nodes), *values.shape[k + 2 :])
        return self.pack(values)
