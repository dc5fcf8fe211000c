"""What every measurement returns."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import matplotlib.pyplot as plt
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from ._errors import ConvergenceWarning


@dataclass(frozen=True, eq=False)
class Curve:
    """One value for each time asked for, in that order. The truth lies within `error` of it.

    `converged` says that every error meets the tolerance, and `reason` says why not. Whole-number `times`
    are the steps of a chain.
    """

    times: NDArray[Any]
    values: NDArray[np.float64]
    error: NDArray[np.float64]
    converged: bool = True
    label: str = "value"
    reason: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "times", np.asarray(self.times))
        object.__setattr__(self, "values", np.asarray(self.values, dtype=float))
        object.__setattr__(self, "error", np.asarray(self.error, dtype=float))
        object.__setattr__(self, "converged", bool(self.converged))

    def __len__(self) -> int:
        return len(self.times)

    @property
    def _axis(self) -> str:
        return "step" if self.times.dtype.kind == "i" else "time"

    def warned(self) -> Curve:
        """Itself, after warning the caller's caller if it has not converged."""
        if not self.converged:
            warnings.warn(f"{self.label} has not converged: {self.reason}", ConvergenceWarning, stacklevel=3)
        return self

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({self._axis: self.times, "value": self.values, "error": self.error})

    def plot(self, ax: Axes | None = None, **style: Any) -> Axes:
        """The curve with its error band. `style` goes to `Axes.plot`."""
        if ax is None:
            ax = plt.subplots(layout="constrained")[1]
        shown = np.flatnonzero(np.isfinite(self.values))
        shown = shown[np.argsort(self.times[shown], kind="stable")]
        times, values, error = self.times[shown], self.values[shown], self.error[shown]
        label = self.label.replace("$", r"\$")  # a user's text is not mathtext
        (line,) = ax.plot(times, values, **{"label": label, "marker": "o" if len(times) < 12 else "", **style})
        ax.fill_between(times, values - error, values + error, color=line.get_color(), alpha=0.25, linewidth=0)
        ax.set(xlabel=self._axis, ylabel=ax.get_ylabel() or label)
        return ax

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(index=False, max_rows=20, float_format="{:.8g}".format)
