"""Finding the points from which a chain overshoots further at every step, and so leaves every box."""

from __future__ import annotations

import numpy as np

from fokker_planck._axis import Array
from fokker_planck._chain._moves import Dynamics

EXPLODES = "the chain explodes: where the gradient is steep each step overshoots further; take smaller steps"
NEGLIGIBLE = 1e-15  # a smaller chance of escape is below the round-off of the law itself
_LOOK_AHEAD = 7


def escaping(dynamics: Dynamics, points: Array, drifts: Array, step: int, width: Array) -> Array:
    """The share of each point that is given up for lost at this step; empty if there is none.

    The share rises smoothly with the overshoot, well past the point of no return, so that quadrature stays accurate.
    """
    sizes = dynamics.sizes[step : step + _LOOK_AHEAD].max(axis=1)
    suspects = np.flatnonzero(np.any(sizes[0] * abs(drifts).max(axis=0) > width[:, None] / 6, axis=0))
    if not len(suspects) or len(sizes) == 1:
        return np.empty(0)
    stepper = dynamics.steppers[0]
    position, lengths = points[:, suspects], []
    for ahead in range(_LOOK_AHEAD):
        move = sizes[min(ahead, len(sizes) - 1)] * np.tensordot(
            stepper.batches.data[:-1], stepper.gradients(position), 1
        )
        position = position - move
        lengths.append(np.nan_to_num(abs(move).max(axis=0), nan=np.inf, posinf=np.inf))
        if ahead == 1 and np.all(lengths[1] <= lengths[0]):
            return np.empty(0)
    overshoot = lengths[1] / lengths[0]
    # An unstable linear step grows by a fixed factor, and has a law like any other.
    compounds = (lengths[-1] > 1e12 * width.max()) & ~(lengths[-1] / lengths[-2] < 10 * overshoot)
    if not compounds.any():
        return np.empty(0)
    from scipy.special import ndtr

    shares = np.zeros(points.shape[1])
    shares[suspects[compounds]] = ndtr(np.log(np.nan_to_num(overshoot[compounds], nan=1e300) / 3) / 0.2)
    return shares
