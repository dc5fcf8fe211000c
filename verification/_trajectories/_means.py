"""Means along the paths on one data set: formulas, losses, gradients and their energies."""

from functools import partial
from typing import Any

import numpy as np

import sde
from verification._quantities import Estimate, NotApplicable, Quantities, law, sampled
from verification._quantities._gradients import forgetting_rates, scatter_share
from verification._quantities._laws import law_name, replaced_pair, weight_function
from verification._quantities._measured import excess_potential
from verification._trajectories._sampling import accuracy, path_count, run, simulated, with_stable_step


@sampled("expect")
def _expect(q: Quantities, node: sde.Node, text: str) -> Any:
    name, field = law_name(node), weight_function(q.scenario, text)
    return q.cached(("sampled", name, text), lambda q: run(q, name).expect(field, **accuracy(q)))


@sampled("second_moment")
def _second_moment(q: Quantities, node: sde.Node) -> Any:
    return _expect(q, node, " + ".join(f"dot({name}, {name})" for name, _ in q.scenario.objective.space.layout))


@sampled("expect_gap")
def _expect_gap(q: Quantities, first: sde.Node, second: sde.Node, text: str) -> Any:
    names = law_name(first), law_name(second)
    if set(names) != {"S", "S'"}:
        return q.estimate(_expect(q, first, text)) - q.estimate(_expect(q, second, text))
    ours, theirs = _coupled_runs(q)[:: 1 if names[0] == "S" else -1]
    return ours.expect(weight_function(q.scenario, text), minus=theirs, **accuracy(q))


def _coupled_runs(q: Quantities) -> list[sde.Run]:
    """On S and S', with the replaced example last in both, so that they draw the same batches but for that one."""
    pair, data = replaced_pair(q), q.scenario.data
    counts = data.counts.copy()
    counts[np.argmax((data.points == np.ravel(pair[0])).all(axis=1) & (counts > 0))] -= 1
    sets = [sde.Dataset(np.vstack([data.points, example]), np.append(counts, 1)) for example in pair]
    return q.cached("coupled runs", lambda q: [simulated(q, q.scenario.process(q.process, each)) for each in sets])


@sampled("stability")
def _stability(q: Quantities) -> Any:
    def measure(q: Quantities) -> sde.Curve:
        ours, theirs = _coupled_runs(q)
        return ours.stability(theirs, q.scenario.loss, q.scenario.support, **accuracy(q))

    return q.cached("sampled stability", measure)


@sampled("err")
def train_test_gap(q: Quantities) -> Estimate:
    def measure(q: Quantities) -> Estimate:
        population, data = q.scenario.population, q.dataset
        shares = np.append(
            population.probabilities / np.sum(population.probabilities), -data.counts / data.counts.sum()
        )
        points = np.vstack([population.points, data.points])
        # Rows are compared as bytes, which is many times faster than np.unique along an axis.
        rows = points.view(f"V{points[0].nbytes}").ravel()
        _, first, index = np.unique(rows, return_index=True, return_inverse=True)
        weights = np.bincount(index, shares)
        if np.abs(weights).max() < 1e-15:
            return Estimate.of(0.0)
        return Estimate.of(run(q, "S").expect_loss(q.scenario.loss, points[first], weights, **accuracy(q)))

    return q.cached("sampled err", measure)


def _squared_gradient(q: Quantities, node: sde.Node, scatter: float, weight_decay: float = 0.0) -> Any:
    name = law_name(node)
    data = q.scenario.neighbour if name == "S'" and q.scenario.neighbour else q.dataset
    options = {"scatter": scatter, "weight_decay": weight_decay}
    return q.cached(
        ("sampled gradient", name, scatter, weight_decay),
        lambda q: run(q, name).expect_squared_gradient(q.scenario.objective, data, **options, **accuracy(q)),
    )


sampled("grad_norm2")(lambda q, node: _squared_gradient(q, node, 0.0, q.scenario.weight_decay))
sampled("batch_grad_norm2")(lambda q, node: _squared_gradient(q, node, scatter_share(q)))
sampled("example_grad_norm2")(lambda q, node: _squared_gradient(q, node, 1.0))


@sampled("gradient_energy")
def _gradient_energy(q: Quantities) -> Any:
    def measure(q: Quantities) -> Estimate:
        if q.process == "langevin":
            factor, options = q.beta / 2, {"decay": q.lambda0 / 2, "potential": excess_potential(q)}
        elif (q.step_sizes[: q.at.max()] * q.scenario.weight_decay >= 0.5).any():
            raise NotApplicable("the gradient energy of a chain needs eta * lambda < 1/2")
        else:
            factor, options = q.beta, {"decay": forgetting_rates(q)}
        energy = partial(sde.trajectory_energy, law(q, "S"), q.at, paths=path_count(q), **options, **accuracy(q))
        return Estimate.of(with_stable_step(q, energy)).map(lambda part: factor * np.maximum(part, 0))

    return q.cached("sampled energy", measure)
