"""Claims over a grid of parameters, with the power laws that their two sides follow."""

from verification._sweep._dask import dask_executor
from verification._sweep._result import Scaling, Sweep
from verification._sweep._run import sweep

__all__ = ["Scaling", "Sweep", "dask_executor", "sweep"]
