"""Keeping the frame fitted to the laws: wide enough, fine enough, and not much more than that."""

from dataclasses import dataclass

import numpy as np

from fokker_planck._axis import Array, Flags
from fokker_planck._job import Job
from fokker_planck._refinement import OutOfReach
from fokker_planck._stencil._frame import Frame
from fokker_planck._stencil._kernels import Layout, kernel, profiles, roughness
from fokker_planck._stencil._schedule import hull

MOST_NODES = {1: 400, 2: 150, 3: 80}  # along an axis, for the sake of a feature
POWER = 9  # the 12th difference of a barely resolved density falls about like this power of the spacing
OUTWARD = np.array([-1, 1])
FEW_NODES = 150  # a frame this small costs less to keep than to replace
WORTH_MOVING = 0.8  # the share of the nodes that a tighter frame may keep


@dataclass(frozen=True)
class Limits:
    """What one level allows, each relative to the size of a law."""

    accuracy: float  # of the time steps together; and the mass that may be lost
    roughness: float  # the 12th differences along an axis
    edge: float  # the mass on the second node from an end

    @property
    def spacing(self) -> float:
        """In standard deviations, what resolves a normal density, with a little to spare."""
        return min((self.roughness / 8e4) ** (1 / 11), 0.6)


def seeing_frame(job: Job, box: Array, spacing: Array, limits: Limits) -> Frame:
    """A frame with nodes on every narrow feature of the drifts. Once it sees them, its roughness does the rest."""
    spacing, problem = spacing.copy(), job.problem
    for feature in job.diagnosis.features(problem.walls if problem.periodic else box, job.times[-1]):
        if feature.width < np.ptp(box[feature.axis]) / MOST_NODES[problem.dimension]:
            raise OutOfReach("the drift has a feature too narrow for an even grid")
        spacing[feature.axis] = min(spacing[feature.axis], 6 * feature.width * limits.spacing)
    return Frame(problem, box, spacing)


class Fit:
    """How well a frame suits a state. `roughness` [axis] and `crowding` [axis, side] are multiples of the limits."""

    def __init__(self, frame: Frame, state: Array, limits: Limits, allowed_leak: float = np.inf) -> None:
        self.frame = frame
        measured = _inspect(frame.layout, frame.closed, state, limits.roughness, limits.edge, allowed_leak)
        self.masses, self.leak, self.roughness, self.crowding, places, self.strain = measured
        # The boxes outside which the laws are under the limit for an edge, and under a tenth of it.
        self.occupied = frame.box[:, :1] + places * frame.spacing[:, None]
        self.good = self.strain <= 1

    def blame_edges(self, earlier: Fit) -> None:
        """A smooth law that runs into an edge looks rough there. Closer nodes would not cure that; more room will."""
        cut_off = (self.crowding.max(axis=1) > 10 * self.roughness) & (earlier.roughness < 0.1)
        self.roughness = np.where(cut_off, earlier.roughness, self.roughness)

    def tightened(self, later: Fit | None = None) -> tuple[Array, Array]:
        """The box and the spacing that this state needs, and a `later` one too, with some room to spare."""
        frame, occupied, rough = self.frame, self.occupied[1], self.roughness
        if later is not None:
            occupied, rough = hull(occupied, later.occupied[1]), np.maximum(rough, later.roughness)
        box = occupied + frame.spacing[:, None] * OUTWARD
        return box, frame.spacing * np.minimum(np.maximum((5 * rough + 1e-30) ** (-1 / 12), 1), 2)

    def wasteful(self) -> bool:
        if self.frame.size < FEW_NODES:
            return False
        box, spacing = self.tightened()
        return bool((np.maximum((box[:, 1] - box[:, 0]) / spacing, 12) / self.frame.shape).prod() < WORTH_MOVING)

    def mended(self, box: Array, spacing: Array, growth: Array) -> tuple[Array, Array]:
        """`box` and `spacing`, changed where this state does not fit. Each side grows by its share `growth`."""
        frame = self.frame
        # Mass at an edge is often only noise from an axis that is too coarse, and would come back at a new edge.
        crowded = (self.crowding > 0.2) & (self.crowding > 0.1 * self.roughness[:, None])
        spare = (60, 5, 3)[frame.dimension - 1]
        finer = frame.spacing * np.maximum((spare * self.roughness + 1e-30) ** (-1 / POWER), 0.5)
        lengths = frame.box[:, 1:] - frame.box[:, :1]
        wider = frame.box + growth * lengths * OUTWARD
        return np.where(crowded, wider, box), np.where(self.roughness > 0.5, finer, spacing)


@kernel
def _inspect(
    layout: Layout, closed: Flags, state: Array, most_rough: float, most_at_edge: float, allowed_leak: float
) -> tuple[Array, float, Array, Array, Array, float]:
    axes, unused = len(layout.shape), np.zeros(state.shape[1])
    rough, masses, leak = np.zeros(axes), np.zeros(len(state)), 0.0
    largest, genuine = np.zeros((axes, layout.shape.max())), np.ones((axes, layout.shape.max()))
    for law in range(len(state)):
        sizes, sums = profiles(layout, state[law])
        size, masses[law] = sizes[0].sum(), sums[0].sum() * layout.spacing.prod()
        if size == 0:
            continue
        leak = max(leak, abs(sums[0].sum()) / size) if law else abs(masses[0] - 1)
        differences = roughness(layout, state[law], unused)
        for k, count in enumerate(layout.shape):
            mean = square = 0.0
            for i in range(count):
                share = sizes[k, i] / size
                mean, square = mean + share * i, square + share * i * i
                if law == 0 and 0 < i < count - 1:  # noise alternates in sign, and is not mass that needs room
                    smoothed = abs(sums[k, i - 1] + 2 * sums[k, i] + sums[k, i + 1]) / (2 * sizes[k, i] + 1e-300)
                    genuine[k, i] = min(max(smoothed**2, 0.01), 1.0)
                largest[k, i] = max(largest[k, i], share * genuine[k, i] / most_at_edge)
            # Where the nodes are dense against the spread of the law, what is rough is also fast, and matters more.
            rough[k] = max(rough[k], differences[k] / size * min(max((square - mean**2) / 3, 1.0), 16.0) / most_rough)
    crowding, places = np.zeros((axes, 2)), np.zeros((2, axes, 2))
    for k, count in enumerate(layout.shape):
        places[:, k, 1] = count
        if not closed[k]:
            crowding[k, 0], crowding[k, 1] = largest[k, 1], largest[k, count - 2]
            places[0, k, 0], places[1, k, 0] = _emptiness(largest[k, :count])
            near, far = _emptiness(largest[k, :count][::-1].copy())
            places[0, k, 1], places[1, k, 1] = count - 1 - near, count - 1 - far
    # A slow leak is as bad as a crowded edge: over a long time it may be the way to another well.
    if leak > allowed_leak and 0 < crowding.max() < 2:
        crowding *= 2 / crowding.max()
    return masses, leak, rough, crowding, places, max(rough.max(), crowding.max()) if np.isfinite(leak) else np.inf


@kernel
def _emptiness(profile: Array) -> tuple[float, float]:
    """Where `profile` first rises to 1, and where, going by its slope, it would rise to a tenth."""
    places = np.zeros(2)
    for k, level in enumerate((1.0, 30.0)):
        i = 1
        while i < len(profile) - 1 and profile[i] < level:
            i += 1
        rise = np.log(max(profile[i], 1e-300) / max(profile[i - 1], 1e-300))
        places[k] = i - min(np.log(max(profile[i], level) / level) / max(rise, 1e-3), 1.0)
    return places[0], places[0] - min(0.6 * (places[1] - places[0]), 0.1 * len(profile))
