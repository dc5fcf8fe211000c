"""The two-sample incoherence in closed form, for full batches whose gradients differ by constants."""

import numpy as np
from scipy.special import expit

from verification._quantities import Estimate, Quantities, law
from verification._quantities._data_sets import population

_MOST_POINTS = 60


def exact_incoherence(q: Quantities, guess: str) -> Estimate | None:
    """E sqrt(sum of eta^2 |zeta|^2 (U - pi)^2 / (2 sigma^2 n^2)); None if the scenario is not of that kind.

    With zeta constant, the log-odds of the bit after a step are normal, with the variance v that the steps so far
    have added and the mean v/2, whatever the rest of the objective and of the data.
    """
    scenario, (points, probabilities) = q.scenario, population(q)
    if scenario.batch_size != "full" or len(points) > _MOST_POINTS or scenario.objective.expression is None:
        return None
    slopes = []
    for point in points:
        quadratic = scenario.objective.average([point, points[0]], [1, -1]).quadratic()
        if quadratic is None or quadratic[0].any():
            return None
        slopes.append(quadratic[1])
    squares, pair = np.unique(np.sum((np.array(slopes)[:, None] - slopes) ** 2, axis=-1), return_inverse=True)
    chances = np.bincount(pair.ravel(), np.outer(probabilities, probabilities).ravel())
    chain, last = law(q.but(data=None), "S"), q.at.max()
    signals = np.append(0.0, (chain.step_sizes[:last] / (chain.noise[:last] * scenario.data.n)) ** 2)
    total = np.zeros(len(q.at))
    for square, chance in zip(squares, chances, strict=True):
        added = square * signals
        misses = 0.25 if guess == "half" else _squared_miss(np.append(0.0, np.cumsum(added)[:-1]))
        total += chance * np.sqrt(np.cumsum(added * misses) / 2)[q.at]
    return Estimate.of(total, 1e-10 * total)


def _squared_miss(variances: np.ndarray) -> np.ndarray:
    """E (U - pi)^2 for log-odds that are normal with these variances, by the trapezoid rule."""
    stds, total = np.sqrt(variances), np.zeros(len(variances))
    # In units that resolve both the normal density and the step of the sigmoid.
    scales, centres = np.minimum(stds, 4.0), np.where(stds < 4, variances / 2, 0.0)
    ratios = np.divide(scales, stds, out=np.ones_like(stds), where=stds > 0)
    offsets = np.where(stds < 4, 0.0, -stds / 2)
    for x in np.arange(-15, 15, 1 / 8):
        total += expit(-(centres + scales * x)) ** 2 * np.exp(-0.5 * (offsets + ratios * x) ** 2)
    return total * ratios / (8 * np.sqrt(2 * np.pi))
