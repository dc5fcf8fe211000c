"""The one rule that turns two sides and their error into a verdict."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

TIGHT = 1e-3


def excess(measured: ArrayLike, bound: ArrayLike) -> NDArray[np.float64]:
    """measured - bound, and 0 where both are the same infinity."""
    with np.errstate(invalid="ignore"):
        return np.where(np.equal(measured, bound), 0.0, np.subtract(measured, bound))


def judge(measured: ArrayLike, bound: ArrayLike, error: ArrayLike, *, identity_scale: ArrayLike | None = None) -> str:
    """The verdict on measured <= bound at every checkpoint or, given a scale, on measured == bound."""
    over, error = excess(measured, bound), np.asarray(error, dtype=float)
    if identity_scale is not None:
        over = np.abs(over)
    if np.any(over > error):
        return "violated"
    clear = (over <= -error) & np.isfinite(error)
    if np.all(clear):
        return "holds"
    scale = np.abs(bound if identity_scale is None else identity_scale)
    return "tight" if np.all(clear | (error < TIGHT * scale)) else "inconclusive"


def ratios(measured: ArrayLike, bound: ArrayLike) -> NDArray[np.float64]:
    """measured/bound, and NaN where the bound is not positive or both are infinite."""
    with np.errstate(all="ignore"):
        return np.where(np.greater(bound, 0), np.divide(measured, bound), np.nan)


def largest_ratio(measured: ArrayLike, bound: ArrayLike) -> float | None:
    values = ratios(measured, bound)
    return None if np.isnan(values).all() else float(np.nanmax(values))
