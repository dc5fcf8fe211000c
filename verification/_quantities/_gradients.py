"""Words for the size of gradients under a law."""

import math
from typing import Any

import numpy as np

import fokker_planck as fp
import sde
from verification._quantities._context import Quantities
from verification._quantities._estimate import Estimate
from verification._quantities._laws import law, law_name
from verification._quantities._measured import excess_potential, mean, measured, observe
from verification._quantities._vocabulary import NotApplicable, quantity


class SquaredGradients:
    """The sum of weight * ‖∇field‖² over the parts, as a function of the coordinates."""

    def __init__(self, parts: list[tuple[float, sde.Field]]) -> None:
        self.parts = [(weight, field) for weight, field in parts if weight]
        self.fields = [field for _, field in self.parts]  # the solver looks in these for kinks and narrow features
        self.slopes = [
            (weight, slope) for weight, field in self.parts for slope in field.gradient() if not slope.is_zero
        ]

    def __call__(self, *coordinates: Any) -> Any:
        zero = np.zeros(np.broadcast_shapes(*map(np.shape, coordinates)))
        return sum((weight * slope(*coordinates) ** 2 for weight, slope in self.slopes), zero)


def _data_of(q: Quantities, node: sde.Node | str) -> sde.Dataset:
    name = node if isinstance(node, str) else law_name(node)
    return q.scenario.neighbour if name in ("S'", "gibbs(S')") and q.scenario.neighbour else q.dataset


def scatter_share(q: Quantities) -> float:
    """The share of the gradients' variance over the examples that is left in the gradient of a batch."""
    size, n = q.scenario.batch_size, q.scenario.data.n
    if size == "full" or q.process == "langevin":
        return 0.0
    return (n - size) / (size * max(n - 1, 1)) if q.scenario.sampling == "without_replacement" else 1 / size


def _second_moment(q: Quantities, node: sde.Node | str, share: float, decay: float = 0.0) -> Any:
    def function() -> SquaredGradients:
        data, objective = _data_of(q, node), q.scenario.objective
        rows = zip(data.weights, data.points, strict=True) if share else ()
        examples = [(share * float(weight), objective.at(point)) for weight, point in rows]
        return SquaredGradients([(1 - share, objective.average(data.points, data.weights, decay)), *examples])

    return mean(q, node, ("gradients", share, decay), function)


@measured("grad_norm2", "law")
def _full_gradient(q: Quantities, node: sde.Node) -> Any:
    """E‖∇F_S‖², weight decay included."""
    return _second_moment(q, node, 0.0, q.scenario.weight_decay)


@measured("batch_grad_norm2", "law")
def _batch_gradient(q: Quantities, node: sde.Node | str) -> Any:
    """E‖g‖² for the mean gradient g of a fresh batch, without weight decay."""
    return _second_moment(q, node, scatter_share(q))


@measured("example_grad_norm2", "law")
def _example_gradient(q: Quantities, node: sde.Node) -> Any:
    """E‖∇f(w; z)‖² for an example z drawn from the data set."""
    return _second_moment(q, node, 1.0)


def forgetting_rates(q: Quantities) -> Any:
    """r_j of (66) to (68), one a step."""
    decay, matching, ends = q.scenario.weight_decay, q.lambda0, np.cumsum(q.step_sizes)
    if decay == 0:
        return 1 / (2 / matching + 4 * ends)
    if decay <= matching * (1 + 1e-12):
        return np.full(len(ends), decay / 2)
    early = ends - q.step_sizes <= math.log(1.5 * decay / matching) / (2 * decay)
    return np.where(early, 3 * matching / 8, decay / 4)


@quantity("gradient_energy", needs_grid=True, uses_data=True, rate="own")
def _gradient_energy(q: Quantities) -> Any:
    """B of (26), or B_N of (66) to (68) for a chain: squared gradients along the way, the older ones discounted."""
    if q.process == "sgld":
        return _chain_energy(q)
    function, decay = SquaredGradients([(q.beta / 2, excess_potential(q))]), q.lambda0 / 2
    if not function.slopes:
        return 0.0
    still = q.but(differentiate=False)
    energy = observe(still, "energy", [law(q, "S")], lambda: [fp.Accumulated(fp.Mean(function), decay)])[0]
    return q.estimate(mean(still, "S", "power", lambda: function)) - decay * energy if q.differentiate else energy


def _chain_energy(q: Quantities) -> Estimate:
    last = max(int(q.at.max()), 1)
    sizes, kept = q.step_sizes[:last], np.exp(-forgetting_rates(q) * q.step_sizes)[:last]
    if (sizes * q.scenario.weight_decay >= 0.5).any():
        raise NotApplicable("the gradient energy of a chain needs eta * lambda < 1/2")
    moments = q.estimate(_batch_gradient(q.but(at=np.arange(last)), "S"))

    def discounted(gains: Any) -> Any:
        totals = [0.0]
        for share, gain in zip(kept.tolist(), gains.tolist(), strict=True):
            totals.append(share * totals[-1] + gain)
        return np.array(totals)[q.at]

    beta = q.beta
    return moments.map(lambda part: discounted(beta * sizes * part))
