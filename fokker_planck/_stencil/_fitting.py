"""Keeping the frame fitted to the laws: wide enough, fine enough, and not much more than that."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fokker_planck._axis import Array
from fokker_planck._job import Job
from fokker_planck._refinement import OutOfReach
from fokker_planck._stencil._frame import Frame
from fokker_planck._stencil._kernels import profiles, roughness

MOST_NODES = {1: 400, 2: 600, 3: 300}  # along an axis, for the sake of a feature
POWER = 9  # the 12th difference of a barely resolved density falls about like this power of the spacing


@dataclass(frozen=True)
class Limits:
    """What one level of accuracy allows, relative to the size of each law."""

    roughness: float
    edge: float


def seeing_frame(job: Job, box: Array, spacing: Array, limits: Limits) -> Frame:
    """A frame with nodes on every narrow feature of the drifts. Once it sees them, its roughness does the rest."""
    spacing, problem = spacing.copy(), job.problem
    for feature in job.diagnosis.features(problem.walls if problem.periodic else box, job.times[-1]):
        if feature.width < np.ptp(box[feature.axis]) / MOST_NODES[problem.dimension]:
            raise OutOfReach("the drift has a feature too narrow for an even grid")
        spacing[feature.axis] = min(spacing[feature.axis], 3 * feature.width * limits.roughness ** (1 / 12))
    return Frame(problem, box, spacing)


class Fit:
    """How well a frame suits a state."""

    def __init__(self, frame: Frame, state: Array, limits: Limits) -> None:
        self.frame, self.limits = frame, limits
        sums, totals = profiles(frame.layout, state)
        sizes = np.maximum(sums[:, 0].sum(axis=1), 1e-300)
        self.profile = (sums / sizes[:, None, None]).max(axis=0)
        self.masses = totals * frame.volume
        self.leak = max(abs(self.masses[0] - 1), abs(totals[-1]) / sizes[-1] if len(state) > 1 else 0)
        self.roughness = (roughness(frame.layout, state, np.empty(state.shape)) / sizes[:, None]).max(
            axis=0
        ) / limits.roughness
        ends = np.array([[row[1], row[n - 2]] for row, n in zip(self.profile, frame.shape, strict=True)])
        self.crowding = ends * ~frame.closed[:, None] / limits.edge

    @property
    def good(self) -> bool:
        return bool(self.roughness.max() <= 1 and self.crowding.max() <= 1)

    def tightened(self) -> tuple[Array, Array]:
        """The box and the spacing that this state needs, with some room to spare."""
        frame, box = self.frame, self.frame.box.copy()
        for k in np.flatnonzero(~frame.closed):
            held = np.flatnonzero(self.profile[k] > self.limits.edge / 10)
            box[k] = frame.nodes[k][[max(held[0] - 2, 0), min(held[-1] + 2, frame.shape[k] - 1)]]
        return box, frame.spacing * np.clip((30 * self.roughness + 1e-30) ** (-1 / 12), 1, 2)

    def wasteful(self) -> bool:
        box, spacing = self.tightened()
        cells = np.maximum((box[:, 1] - box[:, 0]) / spacing, 12)
        return bool(np.prod(cells / self.frame.shape) < 0.55)

    def mended(self, box: Array, spacing: Array, growth: Array) -> tuple[Array, Array]:
        """`box` and `spacing`, changed where this state does not fit. Each side grows by its share `growth`."""
        frame = self.frame
        # Mass at an edge is often only noise from an axis that is too coarse, and would come back at a new edge.
        crowded = (self.crowding > 0.3) & (self.crowding > 0.1 * self.roughness[:, None])
        rough = self.roughness > 0.5
        finer = frame.spacing * np.clip((5 * self.roughness + 1e-30) ** (-1 / POWER), 0.5, 1)
        lengths = frame.box[:, 1:] - frame.box[:, :1]
        return np.where(crowded, frame.box + growth * lengths * [-1, 1], box), np.where(rough, finer, spacing)
