"""The first frame and state of a level."""

from __future__ import annotations

import numpy as np

import sde
from fokker_planck._axis import Array
from fokker_planck._job import Job
from fokker_planck._refinement import OutOfReach
from fokker_planck._starts import Known, Normal, differences, normalised
from fokker_planck._stencil._fitting import Fit, Limits, seeing_frame
from fokker_planck._stencil._frame import Frame

MOST_TRIES = 8


def launch(job: Job, accuracy: float, limits: Limits) -> tuple[float, Frame, Array]:
    """The time at which to begin, which is a little after 0 for a point start, with the frame and the state then."""
    problem = job.problem
    t, starts, contrast = 0.0, problem.starts, problem.q and differences(problem.p, problem.q)
    if any(not start.width.all() for start in starts):
        t, starts, contrast = _after_an_instant(job, accuracy)
    extents = np.array([start.extent(2 - np.log(limits.edge)) for start in starts])
    box = np.stack([extents[:, :, 0].min(axis=0), extents[:, :, 1].max(axis=0)], axis=1)
    # The 12th difference of a normal density is about 14,000 (spacing / std)^12 of it.
    spacing = np.min([start.width for start in starts], axis=0) * (limits.roughness / 2e5) ** (1 / 12)
    for _ in range(MOST_TRIES):
        frame = seeing_frame(job, box, spacing, limits)
        logs = [np.broadcast_to(start.log_density(*frame.coordinates), frame.shape) for start in starts]
        ratio = (
            starts[0].log_ratio(*contrast, *frame.coordinates) if contrast and isinstance(starts[0], Normal) else None
        )
        state = frame.pack(normalised(logs, frame.volume, ratio)[::2])
        if (fit := Fit(frame, state, limits)).good:
            return t, frame, state
        box, spacing = fit.mended(frame.box, frame.spacing, np.full(box.shape, 0.1))
    raise OutOfReach("the start is too rough for the high-order scheme")


def _after_an_instant(job: Job, accuracy: float) -> tuple[float, list[Known], tuple[Array, Array] | None]:
    """One Euler step turns a point into a normal law. Its error falls with `accuracy`, so the levels test it too."""
    problem = job.problem
    starts = [start for start in problem.starts if isinstance(start, Normal)]
    if len(starts) < len(problem.starts):
        raise OutOfReach("a point start beside a density is too rough for the high-order scheme")
    points_only = not any(start.variance.any() for start in starts)
    t = min(job.times[0], 1.0) * (0.1 * np.sqrt(accuracy) if points_only else accuracy)
    diffusion = problem.diffusion(t / 2)

    def pushed(law: int, start: Normal) -> Array:
        return t * np.array([problem.drift_at(law, k, t / 2, tuple(start.mean)) for k in range(problem.dimension)])

    moved = [Normal(starts[0].mean + pushed(0, starts[0]), starts[0].variance + 2 * t * diffusion[0], starts[0].period)]
    if problem.q is None:
        return t, [*moved], None
    assert isinstance(problem.p.initial, sde.Gaussian) and isinstance(problem.q.initial, sde.Gaussian)
    first, second = problem.p.initial, problem.q.initial
    shift = first.mean - second.mean + (pushed(0, starts[0]) - pushed(0, starts[1])) + pushed(1, starts[1])
    spread = (first.std - second.std) * (first.std + second.std) + 2 * t * diffusion[1]
    moved.append(Normal(moved[0].mean - shift, second.std**2 + 2 * t * (diffusion[0] - diffusion[1]), starts[1].period))
    return t, [*moved], (shift, spread)
