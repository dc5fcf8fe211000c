"""Evaluating a user's function on points, with an error that names the point where it is undefined."""

from collections.abc import Callable
from typing import Any

import numpy as np

import sde
from fokker_planck._axis import Array


def sample(f: sde.Field | Callable[..., Any], name: str, t: float, *coordinates: Array) -> Array:
    """`f` at the broadcast coordinates. `name` says what it is, for the message."""
    with np.errstate(all="ignore"):
        values = np.asarray(f(*coordinates, t=t) if isinstance(f, sde.Field) else f(*coordinates), dtype=float)
    if not isinstance(f, sde.Field):
        values = np.broadcast_to(values, np.broadcast_shapes(*(np.shape(x) for x in coordinates)))
    shape = values.shape
    if not np.isfinite(values).all():
        bad = ~np.isfinite(values)
        points = np.stack([np.broadcast_to(x, shape)[bad] for x in coordinates], axis=1)
        middle = [np.mean(x) for x in coordinates]
        nearest = np.argmin(abs(points - middle).sum(axis=1))
        where = ", ".join(f"{x:.6g}" for x in points[nearest])
        when = f" and t = {t:.6g}" if isinstance(f, sde.Field) and f.uses_time else ""
        state = "undefined (NaN)" if np.isnan(values[bad][nearest]) else "infinite"
        raise sde.InputError(
            f"{name} is {state} at the point ({where}){when}, which the process can reach; "
            "define it there, or keep the process away with domain="
        )
    return values
