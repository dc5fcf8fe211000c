"""Finding the points from which a chain overshoots further at every step, and so leaves every box."""

import numpy as np
lazy from scipy.special import ndtr

from fokker_planck._axis import Array
from fokker_planck._chain._moves import Dynamics, Stepper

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
    shares = np.zeros(points.shape[1])
    alike = dynamics.coupled and dynamics.steppers[0].change is None
    for stepper in dynamics.steppers if alike else dynamics.separately:
        shares[suspects] = np.maximum(shares[suspects], _doomed(stepper, points[:, suspects], sizes, width.max()))
    return shares if shares.any() else np.empty(0)


def _doomed(stepper: Stepper, position: Array, sizes: Array, width: float) -> Array | float:
    """Follows the mean gradient from each point for a few steps."""
    lengths = []
    for ahead in range(_LOOK_AHEAD):
        move = sizes[min(ahead, len(sizes) - 1)] * np.tensordot(
            stepper.batches.data[:-1], stepper.gradients(position), 1
        )
        position = position - move
        lengths.append(np.nan_to_num(abs(move).max(axis=0), nan=np.inf, posinf=np.inf))
        if ahead == 1 and np.all(lengths[1] <= lengths[0]):
            return 0.0
    overshoot = np.nan_to_num(lengths[1] / lengths[0], nan=1e300)
    # An unstable linear step grows by a fixed factor, and has a law like any other.
    compounds = (lengths[-1] > 1e12 * width) & ~(lengths[-1] / lengths[-2] < 10 * overshoot)
    if not compounds.any():
        return 0.0
    return np.where(compounds, ndtr(np.log(overshoot / 3) / 0.2), 0.0)
