"""From a scenario and a name to a `Constant`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import sde
from verification._constants import _gauges
from verification._constants._constant import NAMES, Constant
from verification._constants._extremes import largest_at_a_row, largest_curvature, largest_difference
from verification._constants._model import Model, model_of
from verification._constants._sub_gaussian import least_sub_gaussian_parameter
from verification._constants._supremum import PROVED_RTOL, Array, Supremum, largest
lazy from verification._scenario import Scenario

_INFIMA = ("m", "loss_min")  # found as minus the supremum of the opposite
_ROUND_OFF = 1e-9


def find_constant(scenario: Scenario, name: str) -> Constant:
    """One of `NAMES`, over all of R^d and every z of the scenario. A stated one is checked against the model."""
    if name not in NAMES:
        raise sde.InputError(f"unknown constant {name!r}: the constants are {', '.join(NAMES)}")
    if name == "L_pair" and scenario.replaced is None:
        raise sde.InputError("L_pair needs a neighbouring data set, and this scenario has none")
    points = np.array(scenario.replaced if name == "L_pair" else scenario.support, dtype=float)
    with np.errstate(all="ignore"):
        found = _supremum(scenario, name, points)
        constant = _constant(name, found, _place(scenario, found, points))
        if name not in scenario.assumptions:
            return constant
        stated = float(scenario.assumptions[name])
        if name == "s" and stated < constant.upper:
            return _check_stated_s(scenario, stated)
    return _check_stated(stated, constant)


def _supremum(scenario: Scenario, name: str, points: Array) -> Supremum:
    model = model_of(scenario.loss if name in ("C", "s", "loss_min", "loss_max") else scenario.objective, points)
    decay = scenario.weight_decay
    match name:
        case "L" | "L_pair":
            return largest_difference(model, 1)
        case "lipschitz":
            return largest_at_a_row(model, 1, _gauges.norm)
        case "m":
            return largest_curvature(model, -1).shifted(-decay)
        case "M":
            return largest(largest_curvature(model, 1).shifted(decay), largest_curvature(model, -1).shifted(-decay))
        case "s":
            return _half_range(model)
        case _:
            gauge = {"loss_max": _gauges.value, "loss_min": _gauges.minus_value}.get(name, _gauges.norm)
            return largest_at_a_row(model, 0, gauge)


def _half_range(model: Model) -> Supremum:
    """Of the loss over everything, as is usual; if that is infinite, over z at the worst w, which is valid too."""
    top, bottom = (largest_at_a_row(model, 0, gauge) for gauge in (_gauges.value, _gauges.minus_value))
    if top.blow_up or bottom.blow_up:
        return largest_difference(model, 0).halved()
    tolerance = PROVED_RTOL * (abs(top.lower) + abs(bottom.lower))
    return replace(top, lower=top.lower + bottom.lower, upper=top.upper + bottom.upper, tolerance=tolerance).halved()


def _vector(values: Sequence[object]) -> str:
    parts = [f"{value:.6g}" if isinstance(value, float) else str(value) for value in values]
    shown = parts if len(parts) <= 6 else [*parts[:4], "...", parts[-1]]
    return parts[0] if len(parts) == 1 else f"({', '.join(shown)})"


def _place(scenario: Scenario, found: Supremum, points: Array) -> str:
    """In words, where the supremum is reached or how it comes to be infinite."""
    variables, point = _vector(scenario.objective.variables), _vector(found.point)
    where = (found.blow_up or "at {variables} = {point}").format(variables=variables, point=point)
    rows = " and ".join(_vector(points[row].tolist()) for row in found.rows)
    return f"{where}, for the data point{'s' * (len(found.rows) > 1)} {rows}"


def _constant(name: str, found: Supremum, place: str) -> Constant:
    sign = -1.0 if name in _INFIMA else 1.0
    if found.blow_up:
        value, reason = np.inf, f"{name} is {'infinite' if sign > 0 else 'minus infinity'}: {place}"
    else:
        is_zero = found.lower - found.slack <= 0 <= (found.upper if found.is_tight else found.lower) + found.slack
        value = 0.0 if is_zero else float(f"{found.lower:.9g}")  # further digits are the search's, not the model's
        reason = f"{sign * value + 0.0:.9g} is reached {place}"
        if not found.is_tight:
            proved = f", and {sign * found.upper:.6g} is a proved bound" if np.isfinite(found.upper) else ""
            reason += f"; nothing beyond it was found{proved}"
    ends = found.lower if found.blow_up else min(found.lower, value), max(found.upper, value)
    lower, upper = sorted(sign * end + 0.0 for end in ends)
    return Constant(name, sign * value + 0.0, lower, upper, "proved" if found.is_tight else "estimated", reason)


def _check_stated(stated: float, found: Constant) -> Constant:
    sign = -1.0 if found.name in _INFIMA else 1.0
    reached, limit = sorted((sign * found.lower, sign * found.upper))
    allowed = sign * stated + _ROUND_OFF * abs(stated) + 1e-14
    if reached > allowed or sign * found.value == np.inf > sign * stated:
        reason = f"the stated {found.name} = {stated:.9g} is too {'small' if sign > 0 else 'large'}: {found.reason}"
        return replace(found, value=stated, status="contradicted", reason=reason)
    confirmed = limit <= allowed or found.status == "proved"
    reason = "the model confirms it" if confirmed else "the model neither confirms nor contradicts it"
    return replace(found, value=stated, status="stated", reason=f"{reason}: {found.reason}")


def _check_stated_s(scenario: Scenario, stated: float) -> Constant:
    """Half the range is only sufficient, so a smaller s is wrong only if the loss is not s-sub-Gaussian somewhere."""
    probabilities = np.asarray(scenario.population.probabilities, dtype=float)
    points = np.asarray(scenario.population.points, dtype=float)[probabilities > 0]
    model = model_of(scenario.loss, points)
    found = least_sub_gaussian_parameter(model, probabilities[probabilities > 0])
    return _check_stated(stated, _constant("s", found, _place(scenario, found, points)))
