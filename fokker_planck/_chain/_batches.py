"""The law of a minibatch, as probabilities of count vectors over the distinct rows of the data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations_with_replacement
from math import comb, log, prod

import numpy as np

from fokker_planck._axis import Array


@dataclass(frozen=True, eq=False)
class Batches:
    """Batches of `size` examples from one or two data sets, given as their counts of the same rows."""

    counts: Sequence[Sequence[Fraction]]
    size: int
    replacement: bool

    @cached_property
    def number(self) -> int:
        """Of count vectors, at most."""
        return comb(self.size + len(self.counts[0]) - 1, self.size)

    @cached_property
    def _exact(self) -> list[list[Fraction]]:
        totals = [sum(counts, Fraction()) for counts in self.counts]
        return [[count / n for count in (*counts, Fraction(1))] for counts, n in zip(self.counts, totals, strict=True)]

    @cached_property
    def data(self) -> Array:
        """Each row's share of the first data set, and then 1/n."""
        return np.array(self._exact[0], float)

    @cached_property
    def change(self) -> Array:
        """The same for the last data set, minus that for the first."""
        return np.array([b - a for a, b in zip(self._exact[0], self._exact[-1], strict=True)], float)

    @cached_property
    def _listed(self) -> list[tuple[Counter[int], list[Fraction]]]:
        draws = map(Counter, combinations_with_replacement(range(len(self.counts[0])), self.size))
        totals = [sum(counts, Fraction()) for counts in self.counts]
        listed = [
            (draw, [self._probability(draw, *data) for data in zip(self.counts, totals, strict=True)]) for draw in draws
        ]
        return [entry for entry in listed if any(entry[1])]

    def _probability(self, draw: Counter[int], counts: Sequence[Fraction], n: Fraction) -> Fraction:
        if not self.replacement:
            return prod((_choose(counts[row], k) for row, k in draw.items()), start=Fraction(1)) / _choose(n, self.size)
        probability, left = Fraction(1), self.size
        for row, k in draw.items():
            probability, left = probability * comb(left, k) * (counts[row] / n) ** k, left - k
        return probability

    @cached_property
    def shares(self) -> Array:
        """Each row's share of each batch, [batch, row]."""
        shares = np.zeros((len(self._listed), len(self.counts[0])))
        for batch, (draw, _) in enumerate(self._listed):
            shares[batch, list(draw)] = list(draw.values())
        return shares / self.size

    @cached_property
    def probabilities(self) -> Array:
        """[data set, batch]."""
        return np.array([[float(value) for value in values] for _, values in self._listed]).T

    @cached_property
    def log_probabilities(self) -> Array:
        logs = [[log(v.numerator) - log(v.denominator) if v else -np.inf for v in values] for _, values in self._listed]
        return np.array(logs).T

    @cached_property
    def gaps(self) -> Array:
        """The last data set's probabilities minus the first's, subtracted before rounding."""
        return np.array([float(values[-1] - values[0]) for _, values in self._listed])


def _choose(count: Fraction, k: int) -> Fraction:
    if count.denominator == 1:
        return Fraction(comb(count.numerator, k))
    return prod(((count - i) / (i + 1) for i in range(k)), start=Fraction(1))
