"""Families of scenarios: a few knobs, and the scenario that each setting of them gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import sde
from verification._claim import Claim
from verification._scenario import Scenario
from verification._search._knobs import Choice, Knob, Range

Setting = Mapping[str, Any]
Document = dict[str, Any]

_DECAYS = {"1/(beta*sigma0^2)": 1.0, "0.5/(beta*sigma0^2)": 0.5, "2/(beta*sigma0^2)": 2.0}  # those that claims assume
_FEW_NUMBERS = 12  # more data than this is a data set to be kept, not numbers to be turned

# The part of the objective that sees the data. `sharpness` sets the scale of its features.
_DATA_TERMS = (
    "-z*w",
    "sin(sharpness*(w - z))",
    "log(1 + (sharpness*(w - z))^2)",
    "softplus(-sharpness*z*w)",
    "z*tanh(sharpness*w)",
)
_SHARED_TERMS = {"curvature": "curvature*{square}/2", "ripple": "ripple*cos(2*{first})"}
_LOSSES = ("tanh(steepness*({first} - shift))", "-tanh(steepness*({dot} - shift))")
_LINE = {"first": "w", "square": "w^2", "dot": "z*w"}
_PLANE = {"first": "w[0]", "square": "dot(w, w)", "dot": "dot(z, w)"}


@dataclass(frozen=True)
class Family:
    knobs: Mapping[str, Knob]
    document: Callable[[Setting], Document]
    single_examples: bool = False  # whether the claim follows single examples, whose drifts are not 1/n apart

    def is_tame(self, setting: Setting) -> bool:
        """Whether it is worth a solve. Laws that settled long ago, fly apart or explode cost much and show little."""
        return _strain(setting, self.single_examples) <= max(1.0, _strain(self.plain, self.single_examples))

    @property
    def plain(self) -> Setting:
        return {name: knob.plain for name, knob in self.knobs.items()}


def _strain(setting: Setting, single_examples: bool) -> float:
    beta, step, steps = setting.get("beta", 1.0), setting.get("step_size", 0.0), setting.get("steps", 1)
    horizon = setting.get("time", step * steps)
    decay = setting.get("weight_decay", 0.0)
    decay = _DECAYS.get(decay, 0.0) / (beta * setting["sigma0"] ** 2 or 1.0) if isinstance(decay, str) else decay
    curvature = decay + setting.get("curvature", 0.0)
    growth = steps * np.log(max(abs(1 - step * curvature), 1.0)) if step else -curvature * horizon
    gap = (setting.get("replaced", 0.0) - setting.get("new", 0.0)) * max(setting.get("sharpness", 1.0), 1.0)
    apart = beta * horizon * (gap if single_examples else gap / setting["n"]) ** 2
    return max(curvature * horizon / 30, growth / 1.5, apart / 20)


def model_constants(scenario: Scenario) -> list[str]:
    """The constants that the objective or the loss uses. Any other is part of a conjecture, and is never changed."""
    return sorted(_names_in(str(scenario.objective.formula), str(scenario.loss.formula)) & scenario.constants.keys())


def _names_in(*formulas: str) -> set[str]:
    return {getattr(node, "name", "") for formula in formulas for node in sde.walk(sde.parse(formula))}


def _dynamics_knobs(claim: Claim) -> dict[str, Knob]:
    knobs: dict[str, Knob] = {
        "n": Range(1, 12 if _ranges_over_data_sets(claim) else 1000, 10, "count"),
        "beta": Range(0.25, 16.0, 1.0, "log"),
        "sigma0": Range(0.01, 2.0, 1.0, "log"),
        "weight_decay": Choice((0.0, *_DECAYS)),
    }
    if claim.process == "langevin":
        return knobs | {"time": Range(0.01, 8.0, 1.0, "log")}
    chain = {"steps": Range(1, 40, 1, "count"), "step_size": Range(0.001, 2.0, 0.1, "log")}
    return knobs | chain | {"batch_size": Choice((1, "full"))}


def _ranges_over_data_sets(claim: Claim) -> bool:
    """Such a claim costs a solve for every count vector, and is closest to failing for small n."""
    text = " ".join([claim.statement, *claim.where.values()])
    return any(
        word in text for word in ("gen_error", "failure", "average", "uniform_stability", "information", "supersample")
    )


def _dynamics(setting: Setting) -> Document:
    keys = ("beta", "sigma0", "weight_decay", "time", "steps", "step_size", "batch_size")
    return {key: setting[key] for key in keys if key in setting}


def built_in_families(claim: Claim) -> list[Family]:
    """Objectives on the line; for a chain, also a linear one in the plane, where three gradients form a triangle."""
    knobs = _dynamics_knobs(claim)
    knobs |= {
        "curvature": Range(-1.0, 3.0, 0.0),
        "ripple": Range(0.0, 1.0, 0.0),
        "loss": Choice(_LOSSES),
        "steepness": Range(0.5, 100.0, 1.0, "log"),
        "shift": Range(-1.0, 1.0, 0.0),
        "share": Range(0.0, 0.5, 0.0),
    }
    places: dict[str, Knob] = {
        name: Range(-2.0, 2.0, plain) for name, plain in (("others", 0.0), ("replaced", 1.0), ("new", 0.0))
    }
    single = "single" in claim.statement
    families = []
    for term in _DATA_TERMS:
        own: dict[str, Knob] = {"sharpness": Range(0.3, 3.0, 1.0, "log")} if "sharpness" in term else {}
        families.append(Family(knobs | places | own, partial(_built_in, term, _LINE), single))
    if claim.process == "sgld" and not _ranges_over_data_sets(claim):
        flat = {name: knob for name, knob in knobs.items() if name not in ("ripple", "curvature")}
        flat |= {"steps": Range(1, 3, 1, "count"), "height": Range(0.0, 2.0, 0.5)}
        families.append(Family(flat | places, partial(_built_in, "-dot(z, w)", _PLANE)))
    return families


def _built_in(data_term: str, words: dict[str, str], setting: Setting) -> Document:
    shared = [term.format(**words) for name, term in _SHARED_TERMS.items() if setting.get(name)]
    objective, loss = " + ".join([data_term, *shared]), setting["loss"].format(**words)
    used = _names_in(objective, loss)
    model = {"objective": objective, "loss": loss, "constants": {k: v for k, v in setting.items() if k in used}}
    others, replaced, new = [setting["others"]], [setting["replaced"]], [setting["new"]]
    if "height" in setting:
        model |= {"variables": {"w": 2}, "features": {"z": 2}}
        others, replaced, new = [*others, 0.0], [*replaced, 0.0], [*new, setting["height"]]
    copies = max(1, round(setting["share"] * setting["n"]))
    rows = {"points": [others, replaced], "counts": [setting["n"] - copies, copies]}
    return {
        "model": {"variables": ["w"], "features": ["z"]} | model,
        "data": rows | {"replace": {"index": 1, "with": new}},
        "population": {"points": [others, replaced], "probabilities": [0.5, 0.5]},
        "dynamics": _dynamics(setting) | {"checkpoints": 8},
    }


def family_around(scenario: Scenario, claim: Claim) -> Family:
    """The scenario's own formulas, with its constants, its few data points and its dynamics set free."""
    document, usual = scenario.to_dict(), _dynamics_knobs(claim)
    given = {"n": scenario.data.n, "weight_decay": 0.0, "batch_size": 1} | document["dynamics"]
    if "noise" in given:  # it stands in for beta, which the matched weight decay needs
        del usual["beta"], usual["weight_decay"]
    if isinstance(given.get("step_size"), list):
        usual.pop("steps", None)
    knobs: dict[str, Knob] = {}
    for name, knob in usual.items():
        if name not in given:
            knobs[name] = knob
        elif isinstance(knob, Choice) or isinstance(given[name], int | float):  # a schedule keeps its formula
            knobs[name] = knob.including(given[name])
    for name in model_constants(scenario):
        value = scenario.constants[name]
        low, high = sorted((value / 4, value * 4) if value else (-1.0, 1.0))
        knobs[f"model.constants.{name}"] = Range(low, high, value)
    if (points := _points(scenario)).size <= _FEW_NUMBERS:
        for column, values in enumerate(points.T):
            if len(points.T) == 1 or not np.isin(values, (-1, 0, 1)).all():  # labels stay labels
                reach = max(np.ptp(values), 1.0) / 2
                ends = float(values.min() - reach), float(values.max() + reach)
                knobs |= {f"{row},{column}": Range(*ends, plain=float(value)) for row, value in enumerate(values)}
    return Family(knobs, partial(_varied, scenario))


def _points(scenario: Scenario) -> Any:
    """The distinct rows, and then the one that S' brings in."""
    return np.vstack([scenario.data.points, *(scenario.replaced or ())[1:]])


def _varied(scenario: Scenario, setting: Setting) -> Document:
    changes = {f"dynamics.{key}": value for key, value in _dynamics(setting).items()}
    changes |= {key: value for key, value in setting.items() if key.startswith("model.")}
    if any("," in key for key in setting):
        rows = [[setting.get(f"{i},{j}", x) for j, x in enumerate(row)] for i, row in enumerate(_points(scenario))]
        data = {"points": rows[: len(scenario.data.points)], "counts": scenario.data.counts}
        changes["data"] = data | (
            {"replace": {"index": scenario.replaced_row, "with": rows[-1]}} if scenario.replaced else {}
        )
    if setting["n"] != scenario.data.n:
        changes["n"] = setting["n"]
    return scenario.with_values(changes).to_dict()
