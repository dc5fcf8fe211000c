"""The times at which a process is asked for."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import finite_array
from ._diffusion import Diffusion
from ._errors import InputError
from ._sgld import SGLD


def check_times(process: Diffusion | SGLD, times: ArrayLike) -> NDArray[Any]:
    """The times as an array, in the order given: floats for a diffusion, and step numbers for a chain."""
    if not isinstance(process, Diffusion | SGLD):
        raise InputError(f"expected an sde.Langevin, sde.Diffusion or sde.SGLD, not {process!r}")
    array = np.atleast_1d(finite_array(times, "times"))
    if array.ndim != 1 or not array.size:
        raise InputError("times must be a list of at least one number")
    if (array < 0).any():
        raise InputError(f"times must be at least 0, not {array.min()}")
    if isinstance(process, Diffusion):
        return array.copy()
    if (bad := (array % 1 != 0) | (array > process.steps)).any():
        raise InputError(f"a chain's times are step numbers from 0 to {process.steps}, not {array[bad][0]:g}")
    return array.astype(np.int64)
