"""The discrete algorithm."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._checks import finite_array, positive_number
from ._dataset import Dataset
from ._errors import InputError
from ._field import Field
from ._objective import Objective
from ._space import Function
from ._starts import Density, Gaussian, start_on

SAMPLINGS = ("with_replacement", "without_replacement")


class SGLD:
    """w' = w - eta_k (batch gradient + weight_decay w) + sqrt(2 eta_k / beta) N(0, I), for k = 1, 2, ...

    `beta` is a number or one value a step. In its place, `noise` gives the standard deviation of each step's
    noise directly. `batch_size="full"` is Langevin Monte Carlo.
    """

    def __init__(
        self,
        objective: Objective,
        data: Dataset | ArrayLike,
        *,
        step_sizes: ArrayLike,
        initial: Gaussian | Density,
        beta: ArrayLike | None = None,
        noise: ArrayLike | None = None,
        batch_size: int | Literal["full"] = 1,
        sampling: str = "with_replacement",
        weight_decay: float = 0.0,
    ) -> None:
        if not isinstance(objective, Objective):
            raise InputError(f"the objective must be an sde.Objective, not {objective!r}")
        self.objective, self.variables, self.dimension = objective, objective.variables, objective.dimension
        self.data = data if isinstance(data, Dataset) else Dataset(data)
        if (columns := self.data.points.shape[1]) != len(objective.features):
            raise InputError(f"the data have {columns} column(s), but the objective has {len(objective.features)}")
        self.initial = start_on(initial, objective.space)
        self.weight_decay = positive_number(weight_decay, "weight_decay", or_zero=True)
        if np.ndim(step_sizes) != 1 or not np.size(step_sizes):
            raise InputError("step_sizes must be a list with one value a step, such as np.full(200, 0.01)")
        self.steps = int(np.size(step_sizes))
        self.step_sizes = self._each_step(step_sizes, "step_sizes")
        if (beta is None) == (noise is None):
            raise InputError("give either beta or noise, and not both")
        if beta is not None:
            self.betas = self._each_step(beta, "beta")
            self.noise = np.sqrt(2 * self.step_sizes / self.betas)
        elif noise is not None:
            self.noise = self._each_step(noise, "noise")
            self.betas = 2 * self.step_sizes / self.noise**2
        self.beta = float(self.betas[0]) if np.ptp(self.betas) <= 1e-14 * self.betas[0] else None
        self.batch_size, self.sampling = batch_size, sampling
        self._check_batches()

    def _each_step(self, value: ArrayLike, name: str) -> NDArray[np.float64]:
        array = finite_array(value, name)
        if array.shape not in ((), (self.steps,)):
            raise InputError(f"{name} has {array.size} values for {self.steps} steps")
        array = np.zeros(self.steps) + array
        if (array <= 0).any():
            step = int(np.argmax(array <= 0))
            raise InputError(f"{name} must be positive, but is {array[step]} at step {step + 1}")
        return array

    def _check_batches(self) -> None:
        if self.sampling not in SAMPLINGS:
            raise InputError(f"sampling must be 'with_replacement' or 'without_replacement', not {self.sampling!r}")
        size = self.batch_size
        if size == "full":
            return
        if isinstance(size, bool) or not isinstance(size, int | np.integer) or size < 1:
            raise InputError(f"batch_size must be a whole number from 1, or 'full', not {size!r}")
        if self.sampling == "without_replacement" and size > self.data.n:
            raise InputError(f"a batch of {size} cannot be drawn without replacement from {self.data.n} examples")

    def field(self, function: Function) -> Field:
        """A formula in the objective's variables and constants, or a Python function of the coordinates."""
        return self.objective.field(function)

    def __repr__(self) -> str:
        return f"SGLD({self.objective}, {self.data}, steps={self.steps}, batch_size={self.batch_size!r})"
