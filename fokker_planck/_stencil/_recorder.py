"""Collecting the states at the times asked for, and reading the observables off them in batches."""

from collections.abc import Callable

import numpy as np

from fokker_planck._axis import Array
from fokker_planck._job import Job
from fokker_planck._snapshot import Reading, Snapshot
from fokker_planck._stencil._frame import Frame
from fokker_planck._stencil._kernels import noise_floors

VALUES_AT_ONCE = 2**15  # in one snapshot: enough to hide the cost of a call, few enough to stay in the cache


class Recorder:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.frame: Frame | None = None
        self.waiting: list[Array] = []
        self.read = self.recorded = 0  # numbers of times
        self.rows: list[list[Reading]] = []

    def record(self, frame: Frame, stop: float, states_at: Callable[[Array], Array]) -> None:
        """The times not yet recorded, up to `stop`."""
        last, count = int(self.job.times.searchsorted(stop, side="right")), max(VALUES_AT_ONCE // frame.size, 1)
        while self.recorded < last:
            if frame is not self.frame or self.recorded - self.read >= count:
                self._flush()
            due = self.job.times[self.recorded : min(last, self.read + count)]
            self.frame, self.recorded = frame, self.recorded + len(due)
            self.waiting.append(states_at(due))

    def readings(self) -> list[Reading]:
        self._flush()
        return [Reading.joined(parts) for parts in zip(*self.rows, strict=True)]

    def _flush(self) -> None:
        frame, times = self.frame, self.job.times[self.read : self.recorded]
        if frame is None or not self.waiting:
            return
        states = np.concatenate(self.waiting) if len(self.waiting) > 1 else self.waiting[0]
        self.waiting, self.read, velocity = [], self.recorded, None
        if self.job.needs_velocity:
            changes = np.array([frame.velocity(t, state) for t, state in zip(times, states, strict=True)])
            velocity = Snapshot(frame.axes, times, *_laws(frame, changes))
        # Beside a fixed law, p is that law plus the gap, and has only the noise of the gap.
        of_gap = self.job.problem.fixed is not None and self.job.problem.q is not None
        floor = np.ascontiguousarray(frame.unpack(noise_floors(frame.layout, states, of_gap)))
        snapshot = Snapshot(frame.axes, times, *_laws(frame, states), floor, velocity=velocity, shared=frame.shared)
        self.rows.append(self.job.read(snapshot))


def _laws(frame: Frame, states: Array) -> tuple[Array, Array, Array]:
    p, *rest = np.ascontiguousarray(frame.unpack(states).swapaxes(0, 1))
    return (p, p - rest[0], rest[0]) if rest else (p, p, np.zeros(p.shape))
