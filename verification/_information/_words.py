"""The informations as words of a statement. Each is in nats, over data sets of size n from the population."""

import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

import fokker_planck as fp
from verification._information._designs import Design, hidden_bits, hidden_examples, with_known_examples
from verification._information._mixtures import Laws, check_cost, data_sets, laws_on_every_data_set
from verification._quantities import Estimate, NotApplicable, Quantities, expectation, law, quantity
from verification._quantities._count_vectors import Array
from verification._quantities._data_sets import population
from verification._quantities._measured import observe

word = partial(quantity, needs_grid=True)
Hidden = Callable[[int, Array], Design]


def _later(q: Quantities, key: Hashable, compute: Callable[[Quantities], Estimate]) -> Estimate:
    """`compute` at the checkpoints after the start. The start knows nothing of the data."""
    moved, parts = q.at > 0, np.zeros((3, len(q.at)))
    if moved.any():
        data_sets(q)
        parts[:, moved] = q.but(data=None, at=q.at[moved]).cached(key, compute).parts
    return Estimate.between(*parts)


def _mean(chances: Array, values: Estimate, through: Callable[[Array], Array] = np.asarray) -> Estimate:
    return values.map(lambda part: chances @ through(part))


def _given_the_rest(
    q: Quantities, hidden: Hidden, size: float, through: Callable[[Array], Array], measure: Any = Laws.information
) -> Estimate:
    """The mean of `through(information)` on `size` hidden examples or bits, when all the others are known."""
    n, probabilities, count = q.scenario.data.n, population(q)[1], math.ceil(size)
    if not 1 <= count <= n:
        raise NotApplicable(f"a subset must have from 1 to n = {n} examples, not {size:g}")

    def compute(q: Quantities) -> Estimate:
        design = with_known_examples(hidden(count, probabilities), n - count, probabilities)
        check_cost(q, design)
        chances, values = measure(laws_on_every_data_set(q), design)
        return _mean(chances, values, through)

    return _later(q, (hidden, count, through, measure), compute)


def _on_one_example(q: Quantities, hidden: Hidden) -> Estimate:
    def compute(q: Quantities) -> Estimate:
        probabilities = population(q)[1]
        return _mean(*laws_on_every_data_set(q).given_one_example(probabilities).information(hidden(1, probabilities)))

    return _later(q, ("one example", hidden), compute)


@word("mutual_information")
def _on_the_data(q: Quantities) -> Estimate:
    """I(W; S), between the weights and the data set."""
    return _given_the_rest(q, hidden_examples, q.scenario.data.n, np.asarray)


@word("sample_information")
def _on_an_example(q: Quantities) -> Estimate:
    """I(W; Z_i), between the weights and one example."""
    return _on_one_example(q, hidden_examples)


@word("conditional_information")
def _on_the_bits(q: Quantities) -> Estimate:
    """I(W; U | S̃), where the bits U choose S from the n pairs of the supersample S̃."""
    return _given_the_rest(q, hidden_bits, q.scenario.data.n, np.asarray)


@word("pair_information")
def _on_a_bit(q: Quantities) -> Estimate:
    """I(W; U_i | the i-th pair)."""
    return _on_one_example(q, hidden_bits)


@word("root_subset_information", "number")
def _on_a_subset(q: Quantities, size: float) -> Estimate:
    """E √(I(W; S_J | the other examples)/|J|), for a subset J of that size, rounded up."""
    return _given_the_rest(q, hidden_examples, size, np.sqrt) / math.sqrt(math.ceil(size))


@word("root_subset_conditional_information", "number")
def _on_a_subset_of_bits(q: Quantities, size: float) -> Estimate:
    """E √(I(W; U_J | S̃, the other bits)/|J|), likewise."""
    return _given_the_rest(q, hidden_bits, size, np.sqrt) / math.sqrt(math.ceil(size))


@word("root_pointwise_kl")
def _pointwise(q: Quantities) -> Estimate:
    """E √KL(the law given S̃ and U ‖ the law given S̃ and all the bits but one)."""
    return _given_the_rest(q, hidden_bits, 1, np.sqrt, Laws.surprises)


@word("supersample_gap")
def _supersample_gap(q: Quantities) -> Estimate:
    """The mean loss on the half of S̃ that was left out, minus that on the half that was chosen."""
    points, probabilities = population(q)
    n = q.scenario.data.n
    losses = [fp.Mean(q.scenario.loss.at(point)) for point in points]

    # Given S, each example's partner is a fresh draw, so the pairs (a, b) number counts[a] * probabilities[b].
    def on_one_data_set(q: Quantities) -> Estimate:
        counts = np.array([q.dataset.counts[(q.dataset.points == point).all(axis=1)].sum() for point in points])
        pairs = np.outer(counts, probabilities) / n
        means = observe(q.but(rtol=max(q.rtol / (10 * n), 1e-10)), "losses", [law(q, "S")], lambda: losses)
        shares = pairs.sum(axis=0) - pairs.sum(axis=1)
        return Estimate.of(shares @ means.value, abs(shares) @ means.error)

    data_sets(q)
    return q.but(data=None).cached("supersample gap", lambda q: expectation(q, on_one_data_set))
