"""Words that differentiate, delay or integrate an expression in time."""

from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

import sde
from verification._quantities._context import Quantities
from verification._quantities._estimate import Estimate
from verification._quantities._expression import compiled
from verification._quantities._vocabulary import NotApplicable, quantity

MAX_PANELS = 400


@quantity("initial", "expression", rate="zero")
def _initial(q: Quantities, tree: sde.Node) -> Estimate:
    """The expression at the start."""
    return q.but(at=0 * q.at[:1], upper_limit=None).evaluate(tree)


@quantity("previous", "expression")
def _previous(q: Quantities, tree: sde.Node) -> Estimate:
    """The expression one step earlier; in continuous time, one checkpoint earlier."""
    if q.process == "sgld":
        return q.but(at=np.maximum(q.at - 1, 0)).evaluate(tree)
    marks = np.union1d([0.0], q.at)
    return q.but(at=marks[np.maximum(np.searchsorted(marks, q.at) - 1, 0)]).evaluate(tree)


@quantity("rate", "expression")
def _rate(q: Quantities, tree: sde.Node) -> Estimate:
    """d/dt, from the generator of the diffusion; for a chain, the change over step k divided by eta."""
    if q.process == "sgld":
        return (q.but(at=q.step).evaluate(tree) - _previous(q.but(at=q.step), tree)) / q.eta
    function, leaves = compiled(tree)
    total = Estimate.of(0.0)
    for axis, leaf in enumerate(leaves):
        word, name = q.word(leaf), getattr(leaf, "name", "")
        if name == "s" and q.upper_limit is not None:
            speed = Estimate.of(1.0)
        elif word is None or word.rate == "zero" or (name == "t" and q.upper_limit is not None):
            continue
        elif word.rate == "unknown":
            raise NotApplicable(f"the rate of {name} is not available")
        else:
            speed = q.but(differentiate=True).leaf(leaf)
        if leaves == (tree,):
            return speed
        total = total + Estimate.through(function.derivative(axis), [q.leaf(each) for each in leaves]) * speed
    return total


def _fejer(count: int) -> tuple[Any, Any]:
    """Nodes inside (0, 1) and weights of Fejér's second rule: 3 nodes nest in 7, and none is at a singular end."""
    nodes = -np.cos(np.pi * np.arange(1, count + 1) / (count + 1))
    moments = [0.0 if k % 2 else 1 / (1 - k * k) for k in range(count)]
    return (nodes + 1) / 2, np.linalg.solve(chebyshev.chebvander(nodes, count - 1).T, moments)


_NODES, _FINE = _fejer(7)
_DISAGREEMENT = _FINE - np.insert(np.zeros(4), [1, 2, 3], _fejer(3)[1])


@quantity("integral", "expression", rate="own")
def _integral(q: Quantities, tree: sde.Node) -> Estimate:
    """∫ X ds over [0, t], with laws at time s. For a chain, the sum of eta X with laws before each step."""
    if q.differentiate:
        if sde.Name("t") in sde.walk(tree):
            raise NotApplicable("the rate of an integral whose integrand uses t is not available")
        return q.but(differentiate=False, upper_limit=q.at).evaluate(tree)
    if not q.at.any():
        return Estimate.of(0.0)
    if q.process == "sgld":
        steps = np.arange(q.at.max())
        if sde.Name("t") not in sde.walk(tree):  # then one running sum serves every checkpoint
            terms = q.but(at=steps, upper_limit=np.zeros(1)).evaluate(tree)
            return terms.map(lambda part: np.append(0.0, np.cumsum(q.step_sizes[steps] * part))[q.at])
        terms = _integrand(q, tree, steps, steps < q.at[:, None])
        return terms.map(lambda part: part @ q.step_sizes[steps])
    return _adaptive_integral(q, tree)


def _integrand(q: Quantities, tree: sde.Node, at: Any, counted: Any) -> Estimate:
    """[checkpoint, node], and 0 at the nodes that are past the checkpoint."""
    terms = q.but(at=at, upper_limit=q.elapsed[:, None]).evaluate(tree)
    return terms.map(lambda part: np.where(counted, part, 0.0))


def _adaptive_integral(q: Quantities, tree: sde.Node) -> Estimate:
    """Panels end at the checkpoints, shrink towards 0 where laws move fastest, and are halved until they agree."""
    edges = np.union1d(np.append(0.0, q.at[q.at > 0].min() / 4.0 ** np.arange(1, 4)), q.at)
    edges = np.union1d(edges, np.linspace(0, edges[-1], 9)) if len(edges) < 12 else edges
    while True:
        widths = np.diff(edges)
        nodes = (edges[:-1, None] + widths[:, None] * _NODES).ravel()
        terms = _integrand(q, tree, nodes, nodes < q.at[:, None]).map(lambda part: part.reshape(len(q.at), -1, 7))
        with np.errstate(all="ignore"):
            total = terms.map(lambda part, widths=widths: part @ _FINE @ widths)
            doubt = np.nan_to_num(np.abs(terms.value @ _DISAGREEMENT) * widths, nan=0.0, posinf=0.0)
            noise = terms.error @ np.abs(_DISAGREEMENT) * widths
            allowed = q.rtol / 2 * (np.abs(terms.value) @ _FINE @ widths)[:, None]
            rough = (doubt > np.maximum(allowed / 8, noise / 50)) | (doubt == doubt.max(axis=1, keepdims=True))
        unmet = doubt.sum(axis=1) > allowed[:, 0] + noise.sum(axis=1) / 50
        halved = (rough & unmet[:, None]).any(axis=0)
        if not unmet.any() or len(edges) > MAX_PANELS + len(q.at) or widths[halved].min() < 1e-9 * edges[-1]:
            break
        edges = np.union1d(edges, (edges[:-1] + widths / 2)[halved])
    error = 2 * doubt.sum(axis=1)
    if unmet.any():  # the integrand is singular or rough, so the two rules say little
        q.notes.unconverged["the integral in time has not converged: its integrand is singular or rough"] = None
        error = np.where(error > 0.01 * np.abs(total.value), np.inf, 100 * error)
    with np.errstate(invalid="ignore"):
        return Estimate.between(total.value, np.fmin(total.low - error, total.value), total.high + error)
