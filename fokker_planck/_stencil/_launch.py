"""The first frame and state of a level."""

import numpy as np

from fokker_planck._axis import Array
from fokker_planck._first_instant import beginning
from fokker_planck._job import Job
from fokker_planck._refinement import OutOfReach
from fokker_planck._starts import Normal, normalised
from fokker_planck._stencil._fitting import Fit, Limits, seeing_frame
from fokker_planck._stencil._frame import Frame
from fokker_planck._stencil._schedule import Stage

MOST_TRIES = 8
ROOM = (0.7, 1.05, 1.3)  # by dimension: spare nodes, where they are cheap, save refitting the frame


def launch(job: Job, limits: Limits, planned: Stage | None) -> tuple[float, Frame, Array, Fit]:
    """The time at which to begin, which is a little after 0 for a point start, with the frame and the state then."""
    problem = job.problem
    start = beginning(problem, job.times[0], limits.accuracy)
    t, starts = start.t, start.laws
    if planned is not None and not t:
        box, spacing = planned.box, planned.spacing
    else:
        box = start.box(1.5 - np.log(limits.edge))
        spacing = np.min([law.width for law in starts], axis=0) * limits.spacing * ROOM[problem.dimension - 1]
    smooth_at_most = np.full(problem.dimension, np.inf)
    for _ in range(MOST_TRIES):
        frame = seeing_frame(job, box, spacing, limits)
        logs = [np.broadcast_to(law.log_density(*frame.coordinates), frame.shape) for law in starts]
        ratio = start.log_ratio(*frame.coordinates) if start.log_ratio else None
        state = frame.pack(normalised(logs, frame.volume, ratio)[::2])
        fit = Fit(frame, state, limits)
        if np.any(fit.roughness > smooth_at_most):
            break
        if fit.good:
            return t, frame, state, fit
        box, spacing = fit.mended(frame.box, frame.spacing, np.full(box.shape, 0.1))
        # The roughness of a jump or a kink falls too, but slowly, and its error is erratic.
        if not all(isinstance(law, Normal) for law in starts):
            finer = spacing < 0.9 * frame.spacing
            smooth_at_most = np.where(finer, fit.roughness * (spacing / frame.spacing) ** 3, np.inf)
    raise OutOfReach("the start is too rough for the high-order scheme")
