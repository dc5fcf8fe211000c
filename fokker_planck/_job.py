"""What an engine is asked to do, and the leash that it runs on."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fokker_planck._axis import Array
from fokker_planck._diagnosis import Diagnosis
from fokker_planck._observables import Rate, Readable, lives_in_tails
from fokker_planck._problem import Problem
from fokker_planck._refinement import OutOfReach
from fokker_planck._snapshot import Reading, Snapshot

MOST_BYTES = 2e9  # for one level


@dataclass(frozen=True, eq=False)
class Job:
    """Read the observables at increasing, positive `times`."""

    problem: Problem
    diagnosis: Diagnosis
    times: Array
    observables: Sequence[Readable]
    rtol: float
    atol: float
    advance: Callable[[float], None]  # reports progress, in solves
    cancelled: threading.Event = field(default_factory=threading.Event)

    @property
    def needs_velocity(self) -> bool:
        return any(isinstance(observable, Rate) for observable in self.observables)

    @cached_property
    def only_ratios(self) -> bool:
        """Whether every observable needs the tails of an evolved law in relative terms."""
        return self.problem.fixed is None and all(map(lives_in_tails, self.observables))

    def read(self, snapshot: Snapshot) -> list[Reading]:
        snapshot = replace(snapshot, tolerance=min(max(1e-3 * self.rtol, 1e-13), 1e-7))
        if self.problem.fixed is not None:
            snapshot = self._against_fixed(snapshot)
        readings = [observable.read(snapshot) for observable in self.observables]
        if (inexact := self.problem.inexactness) > 0:
            readings = [
                r.doubting(inexact * (4 * np.sqrt(r.scale) + r.scale), "the stationary law is not exact enough")
                for r in readings
            ]
        if self.problem.differs and snapshot.times[-1] > 0 and not snapshot.gap[-1].any():
            # The drifts differ farther out.
            readings = [snapshot.unless_beyond(reading, snapshot.p) for reading in readings]
        return readings

    def _against_fixed(self, snapshot: Snapshot) -> Snapshot:
        """The snapshot with the exact fixed law for q."""
        assert self.problem.fixed is not None
        evolved = self.problem.q is not None
        if evolved and snapshot.positive:
            return snapshot  # a positive scheme keeps its own stationary law, tails included
        log_q = np.broadcast_to(self.problem.fixed.log_density(*snapshot.coordinates), snapshot.p.shape)
        q = np.exp(log_q)
        if evolved:
            return replace(snapshot, p=q + snapshot.gap, q=q, exact="q", log_exact=log_q)
        velocity, logs = snapshot.velocity, snapshot.logs and (snapshot.logs[0], log_q)
        if velocity is not None:
            still = np.zeros(q.shape)
            velocity = replace(velocity, q=still, gap=velocity.p, logs=velocity.logs and (velocity.logs[0], still))
        # Negative if the grid is too coarse for q, and still right for KL.
        beyond = 1 - float(snapshot.total(q[:1])[0]) or 1e-300
        return replace(
            snapshot, q=q, gap=snapshot.p - q, logs=logs, velocity=velocity, exact="q", beyond=beyond, log_exact=log_q
        )


@dataclass
class Budget:
    """The work that one level may do, in updates of a node. It is counted, not timed, so results repeat."""

    job: Job
    left: float
    excuse: str

    def spend(self, work: float) -> None:
        self.left -= work
        if self.job.cancelled.is_set():
            raise OutOfReach("the call was interrupted")
        if self.left < 0:
            raise OutOfReach(self.excuse)


def reserve(nodes: float, arrays: float) -> None:
    """Refuse a grid that would not fit in memory, before any of it is allocated."""
    if 8 * nodes * arrays > MOST_BYTES:
        raise OutOfReach(
            f"the grid would need {nodes:.2g} nodes and {8e-9 * nodes * arrays:.2g} GB, "
            f"over the limit of {MOST_BYTES / 1e9:g} GB"
        )
