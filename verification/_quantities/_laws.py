"""The laws that a statement can name, as processes."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import fokker_planck as fp
import sde
from verification._quantities._vocabulary import NotApplicable
lazy from verification._quantities._context import Quantities
lazy from verification._scenario import Scenario


class Law(NamedTuple):
    build: Callable[[Quantities], Any]
    meaning: str
    process: str | None = None


def law_name(node: sde.Node) -> str:
    match node:
        case sde.Name(name):
            return name
        case sde.Call(name, (sde.Name(argument),)):
            return f"{name}({argument})"
    return ""


def law(q: Quantities, node: sde.Node | str) -> Any:
    """A process, or a law that does not move."""
    name = node if isinstance(node, str) else law_name(node)
    return q.but(at=np.zeros(0), rtol=0.0, effort=1, differentiate=False).cached(("law", name), LAWS[name].build)


def weight_function(scenario: Scenario, text: str) -> sde.Field:
    """A formula in the weights, the model's constants and the scenario's plain numbers."""
    variables = dict(scenario.objective.space.layout)
    numbers = {
        "n": scenario.data.n,
        "d": scenario.dimension,
        "sigma0": scenario.sigma0,
        "lambda": scenario.weight_decay,
    }
    if isinstance(scenario.beta, int | float):
        numbers["beta"] = scenario.beta
    constants = {name: value for name, value in numbers.items() if name not in variables} | dict(scenario.constants)
    return sde.Objective(text, variables, (), constants).at(np.zeros(0))


def replaced_pair(q: Quantities) -> Any:
    if q.data is not None:
        raise NotApplicable("S' has no meaning while S ranges over data sets")
    if q.scenario.replaced is None:
        raise NotApplicable("the scenario has no neighbouring data set S': give data.replace")
    return q.scenario.replaced


def _on_data(q: Quantities) -> Any:
    return q.scenario.process(q.process, q.dataset)


def _on_neighbour(q: Quantities) -> Any:
    replaced_pair(q)
    return q.scenario.process(q.process, q.scenario.neighbour)


def _on_example(q: Quantities, index: int) -> Any:
    example = np.reshape(replaced_pair(q)[index], (1, -1))
    return q.scenario.process(q.process, sde.Dataset(example, [q.scenario.data.n]))


def _prior(q: Quantities) -> sde.Gaussian:
    return sde.Gaussian(0.0, q.scenario.sigma0)


def _gibbs(q: Quantities, name: str) -> Any:
    betas = law(q, name).beta
    if betas is None:
        raise NotApplicable("a Gibbs law needs a constant beta, and the scenario has a schedule")
    if q.scenario.dimension > 3:
        raise NotApplicable("a Gibbs law needs a grid, and the scenario has more than 3 dimensions")
    data = q.dataset if name == "S" else q.scenario.neighbour
    assert data is not None
    potential = q.scenario.objective.average(data.points, data.weights, q.scenario.weight_decay)
    try:
        return fp.stationary(sde.Langevin(potential, _variables(q), beta=betas, initial=_prior(q)), rtol=1e-8)
    except sde.InputError as problem:
        raise NotApplicable(f"gibbs({name}) does not exist: {problem}") from None


def _variables(q: Quantities) -> dict[str, int]:
    return dict(q.scenario.objective.space.layout)


def _moving_prior(q: Quantities, variance_share: float) -> sde.SGLD:
    chain = law(q.but(data=None), "S")
    return sde.SGLD(
        sde.Objective("0", _variables(q), ()),
        np.zeros((1, 0)),
        step_sizes=chain.step_sizes,
        noise=chain.noise * math.sqrt(variance_share),
        weight_decay=chain.weight_decay,
        initial=chain.initial,
    )


def _shifted(q: Quantities) -> Any:
    process = copy.copy(law(q, "S"))
    process.initial = sde.Gaussian(q.scenario.sigma0 or 1.0, q.scenario.sigma0).resized(process.dimension)
    return process


LAWS = {
    "S": Law(_on_data, "the law now, on the data set S"),
    "S'": Law(_on_neighbour, "the same on its neighbour"),
    "prior": Law(_prior, "the start, N(0, sigma0² I)"),
    "gibbs(S)": Law(lambda q: _gibbs(q, "S"), "the law proportional to exp(−β F_S)"),
    "gibbs(S')": Law(lambda q: _gibbs(q, "S'"), "the same on the neighbour"),
    "single": Law(lambda q: _on_example(q, 0), "the law now, trained on the replaced example alone"),
    "single'": Law(lambda q: _on_example(q, 1), "the same on its replacement"),
    "shifted": Law(_shifted, "the law on S from a start moved by sigma0 (by 1 if that is 0) along every axis"),
    "moving_prior": Law(lambda q: _moving_prior(q, 1.0), "the same chain with the objective 0", "sgld"),
    "printed_prior": Law(lambda q: _moving_prior(q, 0.5), "that chain with half the noise variance", "sgld"),
}
