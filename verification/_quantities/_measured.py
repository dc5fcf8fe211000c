"""Words that are measured on the laws: divergences, means and gradient energies."""

import math
from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

import fokker_planck as fp
import sde
from verification._quantities._context import Quantities
from verification._quantities._estimate import Estimate
from verification._quantities._laws import law, law_name, weight_function
from verification._quantities._solves import observe
from verification._quantities._vocabulary import NotApplicable, quantity

DIVERGENCES = {
    "squared_hellinger": "½∫(√p − √q)².",
    "kl": "∫ p ln(p/q).",
    "chi_square": "∫ p²/q − 1.",
    "total_variation": "½∫|p − q|.",
    "renyi": "The Rényi divergence of the given order.",
    "hockey_stick": "∫ max(p − exp(ε) q, 0), at the given ε.",
}
_OPTION = {"renyi": "order", "hockey_stick": "epsilon"}
measured = partial(quantity, needs_grid=True, rate="own")


def moves(law: Any) -> bool:
    return isinstance(law, sde.Diffusion | sde.SGLD)


def _between(q: Quantities, first: sde.Node, second: sde.Node, key: Hashable, observable: Callable[..., Any]) -> Any:
    names, laws = (law_name(first), law_name(second)), [law(q, first), law(q, second)]
    if names[0] == names[1] or (q.differentiate and not any(map(moves, laws))):
        return 0.0
    if not any(map(moves, laws)):
        if "prior" not in names:
            return q.cached((key, names), lambda q: fp.measure(laws[0], laws[1], [0.0], [observable()], rtol=q.rtol)[0])
        laws[names.index("prior")], q = law(q, "S"), q.but(at=0 * q.at[:1])  # the prior is the law at time 0
    elif "prior" in names and _at_rest(q, names[names[0] == "prior"]):
        return 0.0
    reverse = not moves(laws[0])
    return observe(q, (key, names), laws[::-1] if reverse else laws, lambda: [observable(reverse=reverse)])[0]


def _at_rest(q: Quantities, name: str) -> bool:
    """Whether the law stays at the prior, exactly, although lambda0 is rounded."""
    if name != "S" or q.process != "langevin" or not q.scenario.sigma0 or law(q, "S").beta is None:
        return False
    return all(slope.is_zero for slope in excess_potential(q).gradient())


def divergence_of(kind: str, *option: float) -> sde.Divergence:
    return sde.Divergence(kind, **({_OPTION[kind]: option[0]} if option else {}))


def _divergence(kind: str, q: Quantities, first: sde.Node, second: sde.Node, *option: float) -> Any:
    divergence = divergence_of(kind, *option)
    return _between(q, first, second, divergence, partial(fp.Between, divergence))


for _kind, _meaning in DIVERGENCES.items():
    _arguments: Any = ("law", "law", "number") if _kind in _OPTION else ("law", "law")
    measured(_kind, *_arguments)(partial(_divergence, _kind)).__doc__ = _meaning


@measured("fisher", "law", "law")
def _fisher(q: Quantities, first: sde.Node, second: sde.Node) -> Any:
    """∫ p ‖∇ ln(p/q)‖²."""
    return _between(q, first, second, "fisher", fp.Fisher)


def mean(q: Quantities, node: sde.Node | str, key: Hashable, function: Callable[[], Any]) -> Any:
    name = node if isinstance(node, str) else law_name(node)
    if moves(process := law(q, name)):
        return observe(q, (key, name), [process], lambda: [fp.Mean(function())])[0]
    if q.differentiate:
        return 0.0
    if name == "prior":
        return mean(q.but(at=0 * q.at[:1]), "S", key, function)
    return q.cached((key, name), lambda q: process.expect(function()))


def gaps(q: Quantities, key: Hashable, laws: Sequence[Any], fields: Sequence[sde.Field]) -> Estimate:
    """[field, checkpoint]: the mean under the first law minus that under the second, without cancellation."""
    return observe(q, key, laws, lambda: [fp.Mean(field, of="gap") for field in fields])


@measured("expect", "law", "formula")
def _expect(q: Quantities, node: sde.Node, text: str) -> Any:
    """The mean of a formula in the weights."""
    return mean(q, node, ("expect", text), partial(weight_function, q.scenario, text))


@measured("expect_gap", "law", "law", "formula")
def _expect_gap(q: Quantities, first: sde.Node, second: sde.Node, text: str) -> Any:
    """The mean under the first law minus that under the second, accurate however close they are."""
    laws = [law(q, first), law(q, second)]
    if not all(map(moves, laws)):
        return q.estimate(_expect(q, first, text)) - q.estimate(_expect(q, second, text))
    return gaps(q, ("gap", first, second, text), laws, [weight_function(q.scenario, text)])[0]


@measured("second_moment", "law")
def _second_moment(q: Quantities, node: sde.Node) -> Any:
    """E‖w‖²."""
    return _expect(q, node, " + ".join(f"{name}^2" for name in q.scenario.objective.variables))


@measured("entropy", "law")
def _entropy(q: Quantities, node: sde.Node) -> Any:
    """The differential entropy of a law that moves."""
    if not moves(process := law(q, node)):
        raise NotApplicable("entropy is for laws that move; that of the prior is initial(entropy(S))")
    return observe(q, ("entropy", node), [process], lambda: [fp.Entropy()])[0]


@quantity("stability", needs_grid=True)
def _stability(q: Quantities) -> Any:
    """The largest change, over every z in the scenario, of the mean loss at z when S becomes S′."""
    return stability_between(q, "stability", [law(q, "S"), law(q, "S'")], q.scenario.support)


def stability_between(q: Quantities, key: Hashable, laws: Sequence[Any], examples: Any) -> Estimate:
    changes = gaps(q, key, laws, [q.scenario.loss.at(example) for example in examples])
    return abs(changes).map(partial(np.max, axis=0))


def loss_gap(q: Quantities) -> sde.Field:
    """The loss on the population minus the loss on S, as a function of the weights."""
    population, data = q.scenario.population, q.dataset
    shares = [Fraction(probability) for probability in np.asarray(population.probabilities).tolist()]
    total = sum(shares)
    weights = [*(share / total for share in shares), *(-weight for weight in data.weights)]
    return q.scenario.loss.average(np.vstack([population.points, data.points]), weights)


@measured("err", uses_data=True)
def _err(q: Quantities) -> Any:
    """The mean loss on the population minus that on S, averaged over the algorithm but not over S."""
    field = loss_gap(q)
    return 0.0 if field.is_zero else mean(q, "S", "err", lambda: field)


def excess_potential(q: Quantities) -> sde.Field:
    """F_S + ln(prior)/beta, whose gradient is the h of Proposition 2."""
    decay, matching = q.scenario.weight_decay, q.lambda0
    excess = 0.0 if math.isclose(decay, matching, rel_tol=1e-12) else decay - matching
    return q.scenario.objective.average(q.dataset.points, q.dataset.weights, excess)
