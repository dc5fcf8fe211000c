"""Sample paths."""

import warnings

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._errors import ConvergenceWarning
from ._dynamics import Process, drift_of
from ._plan import Plan
from ._readings import reading
from ._run import Run, states_at


def simulate(
    process: Process, times: ArrayLike, paths: int = 10_000, dt: float | None = None, seed: int | None = 0
) -> Run:
    """Paths of a diffusion by the Euler-Maruyama scheme, or of an SGLD chain, whose times are step numbers.

    No step is longer than `dt`, which by default is a thousandth of the horizon and at most 0.01. The paths depend
    on `seed` and not on the number of threads. One that explodes, or meets an undefined drift, raises ValueError.
    """
    plan = Plan.of(process, times, paths, dt, seed)
    run = Run(plan, states_at(plan, plan.places))
    if not plan.is_exact and plan.work:
        _warn_if_unstable(plan, run.states[np.argmax(plan.times)])
    return run


def _warn_if_unstable(plan: Plan, points: NDArray[np.float64]) -> None:
    """A step that overshoots by more each time can leave paths that are nonsense but still finite."""
    last = plan.steps(len(plan.stops) - 1, plan.counts[-1:] - 1)
    time, size, noise = (float(last[name][0]) for name in ("time", "size", "noise"))
    farthest = points[[np.argmax(np.abs(points)) // points.shape[1]]]
    drift = reading(points.shape[1], lambda tape: drift_of(tape, plan.process))
    with np.errstate(all="ignore"):
        shift = size * drift(farthest, time).T
        if not np.sum(shift**2) > 100 * noise**2:
            return
        overshoots = np.sum(shift * size * drift(np.clip(farthest + shift, -1e99, 1e99), time).T) < -np.sum(shift**2)
    if overshoots:
        message = f"dt = {size:g} is unstable for this drift: steps overshoot, and a path is at {farthest[0, :8]}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
