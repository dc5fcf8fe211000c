"""How small the sub-Gaussian parameter of a loss can be under a finite population."""

from dataclasses import replace

import numpy as np

from verification._constants import _gauges
from verification._constants._extremes import largest_difference
from verification._constants._model import Model, entries
from verification._constants._problem import Problem
from verification._constants._supremum import Array, Supremum


def least_sub_gaussian_parameter(model: Model, probabilities: Array) -> Supremum:
    """From below, the largest over w of sup_u sqrt(2 ln E exp(u (l - E l))) / |u|; half the range is above it."""
    widest = largest_difference(model, 0).halved()
    if widest.blow_up or widest.upper == 0:
        return widest
    problem = Problem(model, entries(model.formula, 0, False), _gauges.value)
    count = len(probabilities)
    random = np.random.default_rng(0)
    tries = int(np.clip(50_000 // count, 4, 400))
    scattered = random.normal(size=(len(widest.point), tries)) * np.geomspace(0.1, 100, tries)
    points = np.column_stack([widest.point, scattered])
    active = points[[model.formula.variables.index(variable) for variable in problem.variables]]
    nodes = np.tile(problem.tree.leaves, tries + 1)[None]
    losses = problem.attained(np.repeat(active, count, axis=1), nodes).reshape(-1, count)
    centred = losses - (losses @ probabilities)[:, None]
    span = np.ptp(losses, axis=1)
    usable = np.isfinite(span) & (span > 1e-6 * np.abs(losses).max(axis=1))
    needed = np.zeros(len(losses))
    for tilt in np.outer([-1, 1], np.geomspace(1e-3, 100, 40)).ravel():
        cumulant = np.log1p(np.expm1(tilt * centred / span[:, None]) @ probabilities)
        needed = np.fmax(needed, np.where(usable, np.sqrt(2 * cumulant) * span / abs(tilt), 0.0))
    worst = int(np.argmax(needed))
    return replace(widest, lower=min(needed[worst] * (1 - 1e-7), widest.upper), point=tuple(points[:, worst].tolist()))
