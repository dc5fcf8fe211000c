"""The exponent of a power law, with an error that counts both the values' errors and the law's misfit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import stdtrit


@dataclass(frozen=True)
class PowerLaw:
    """y = factor * x^exponent, by least squares on log y against log x.

    `error` is the most that the errors of y can move the exponent, plus the 95% interval of the regression, which
    grows as the points leave a straight line. `last` is the slope between the two largest x.
    """

    exponent: float
    error: float
    factor: float
    last: float
    points: int

    def __str__(self) -> str:
        digits = int(np.clip(1 - np.floor(np.log10(max(self.error, 1e-9))), 0, 4))
        error = np.ceil(self.error * 10**digits) / 10**digits
        return f"{round(self.exponent, digits) + 0.0:.{digits}f} ± {max(error, 10.0**-digits):.{digits}f}"


def fit_power_law(x: ArrayLike, y: ArrayLike, error: ArrayLike) -> PowerLaw | None:
    """Fit the points that are known to be positive and finite. None if fewer than two are."""
    xs, ys, errors = np.array([x, y, error], dtype=float)[:, np.argsort(np.asarray(x))]
    usable = (xs > 0) & np.isfinite(ys) & (ys > errors)
    if len(np.unique(xs[usable])) < 2:
        return None
    log_x, log_y = np.log(xs[usable]), np.log(ys[usable])
    centred = log_x - log_x.mean()
    weights = centred / (centred @ centred)
    exponent = weights @ log_y
    uncertainty = np.abs(weights) @ -np.log1p(-errors[usable] / ys[usable])
    if freedom := len(log_x) - 2:
        residuals = log_y - log_y.mean() - exponent * centred
        uncertainty += stdtrit(freedom, 0.975) * np.sqrt(residuals @ residuals / freedom * (weights @ weights))
    factor = np.exp(np.clip(log_y.mean() - exponent * log_x.mean(), -700, 700))
    last = (log_y[-1] - log_y[-2]) / (log_x[-1] - log_x[-2])
    return PowerLaw(float(exponent), float(uncertainty), float(factor), float(last), len(log_x))
