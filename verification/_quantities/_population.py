"""Words that range over the data sets of the population."""

import itertools
from typing import Any

import numpy as np

import sde
from verification._quantities._context import Quantities
from verification._quantities._count_vectors import listed
from verification._quantities._data_sets import allows_fractions, budget, expectation, on_counts, population
from verification._quantities._estimate import Estimate
from verification._quantities._laws import law
from verification._quantities._measured import gaps, loss_gap, stability_between
from verification._quantities._vocabulary import quantity


@quantity("average", "expression")
def _average(q: Quantities, tree: sde.Node) -> Estimate:
    """The mean of an expression over data sets S of size n from the population."""
    return q.cached(("average", tree, q.cautious), lambda q: expectation(q, lambda q: q.evaluate(tree)))


def _typical_counts(probabilities: Any, n: int) -> Any:
    return np.diff(np.rint(np.append(0, np.cumsum(probabilities)) * n))


@quantity("gen_error", needs_grid=True, rate="own")
def _gen_error(q: Quantities) -> Estimate:
    """The expected generalization error: the mean of err over data sets of size n from the population."""
    points, probabilities = population(q)
    n = q.scenario.data.n
    centre = law(
        on_counts(q, points, n * probabilities if allows_fractions(q) else _typical_counts(probabilities, n)), "S"
    )

    # Under a law that ignores S the loss gap averages to zero. Subtracting it leaves terms of size 1/n, not 1/sqrt(n).
    def centred(q: Quantities) -> Any:
        field = loss_gap(q)
        return 0.0 if field.is_zero else gaps(q, "centred err", [law(q, "S"), centre], [field])[0]

    return q.but(data=None).cached("gen_error", lambda q: expectation(q, centred))


@quantity("uniform_stability", needs_grid=True)
def _uniform_stability(q: Quantities) -> Estimate:
    """The largest stability over all neighbouring data sets of the population; from below if they are too many."""
    points, probabilities = population(q)
    n, pairs = q.scenario.data.n, list(itertools.combinations(range(len(points)), 2))
    if not pairs:
        return Estimate.of(0.0)
    every = listed(n - 1, probabilities, budget(q) // len(pairs)) if len(pairs) <= budget(q) else None
    unit = np.eye(len(points))
    shared = every.counts if every else np.vstack([_typical_counts(probabilities, n - 1), (n - 1) * unit[[0, -1]]])
    if every is None:
        pairs = sorted(pairs, key=lambda pair: -np.linalg.norm(points[pair[0]] - points[pair[1]]))[:8]
        q.notes.one_sided["uniform_stability"] = None
    changes = []
    for counts, pair in itertools.product(shared, pairs):
        laws = [law(on_counts(q, points, counts + unit[index]), "S") for index in pair]
        changes.append(stability_between(q, ("neighbours", counts.tobytes(), pair), laws, points))
    largest = Estimate.stack(changes).map(lambda part: part.max(axis=0))
    return Estimate.between(largest.value, largest.low, np.inf) if q.cautious and every is None else largest
