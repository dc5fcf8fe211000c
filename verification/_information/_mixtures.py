"""The laws on every data set, and the informations of their mixtures."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, rel_entr
lazy from scipy.sparse import csr_array

import fokker_planck as fp
import sde
from verification._information._designs import Design, count_vectors, hidden_examples, labels
from verification._quantities import Estimate, NotApplicable, Quantities, law
from verification._quantities._count_vectors import Array
from verification._quantities._data_sets import budget, on_counts, population

DATA_SETS = {1: 700, 2: 70, 3: 20}  # that are solved, by dimension, unless the scenario's budget says otherwise
_NODES = {1: 150, 2: 3000, 3: 100_000}  # a typical grid, to foresee the cost
_MOST_LOGARITHMS = 3e9
_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Laws:
    """`grid.masses[k]` is the law of the weights given the examples `counts[k]`."""

    counts: Array
    grid: fp.CommonGrid

    def located(self, design: Design) -> tuple[NDArray[np.int64], NDArray[np.int64], Array]:
        """Each entry's label, law and weight. Entries whose data set was too unlikely to be solved are left out."""
        codes = labels(np.vstack([self.counts, design.counts]))
        rows = np.full(codes.max() + 1, -1)
        rows[codes[: len(self.counts)]] = np.arange(len(self.counts))
        rows = rows[codes[len(self.counts) :]]
        kept = (rows >= 0) & (design.weights > 0)
        return np.unique(design.known[kept], return_inverse=True)[1], rows[kept], design.weights[kept]

    def mixing(self, design: Design) -> tuple[Array, Any]:
        """The probability of each known value, and the sparse matrix [known value, law] of those given it."""
        known, rows, weights = self.located(design)
        chances = np.bincount(known, weights).astype(float)
        return chances, csr_array((weights / chances[known], (known, rows)), shape=(len(chances), len(self.counts)))

    def information(self, design: Design) -> tuple[Array, Estimate]:
        """The probability of each known value, and given it the information on the rest, [known value, checkpoint]."""
        chances, mixing = self.mixing(design)

        def at(masses: Array) -> Array:
            mixed = [entr(mixing[rows] @ masses).sum(axis=1) for rows in _blocks(len(chances), masses)]
            return np.concatenate(mixed) - mixing @ entr(masses).sum(axis=1)

        return chances, self._with_errors(at, np.diff(mixing.indptr) > 1)

    def surprises(self, design: Design) -> tuple[Array, Estimate]:
        """The probability of each entry, and the KL divergence of its law from the mixture given what is known."""
        (known, laws, weights), mixing = self.located(design), self.mixing(design)[1]

        def at(masses: Array) -> Array:
            parts = [rel_entr(masses[laws[rows]], mixing[known[rows]] @ masses) for rows in _blocks(len(laws), masses)]
            return np.concatenate([part.sum(axis=1) for part in parts])

        return weights, self._with_errors(at, np.diff(mixing.indptr)[known] > 1)

    def given_one_example(self, probabilities: Array) -> Laws:
        """The laws given only the first example: a mixture over the others."""
        rest, unit = hidden_examples(round(self.counts[0].sum()) - 1, probabilities), np.eye(len(probabilities))
        known = np.repeat(np.arange(len(unit)), len(rest.weights))
        design = Design(known, (unit[:, None] + rest.counts).reshape(len(known), -1), np.tile(rest.weights, len(unit)))
        masses = self.mixing(design)[1] @ self.grid.masses.reshape(len(self.counts), -1)
        return Laws(unit, replace(self.grid, masses=masses.reshape(len(unit), *self.grid.masses.shape[1:])))

    def _with_errors(self, at: Callable[[Array], Array], mixed: NDArray[np.bool_]) -> Estimate:
        """An information at each checkpoint, which is exactly zero where there is nothing `mixed`."""
        frames = [np.ascontiguousarray(frame) for frame in self.grid.masses.swapaxes(0, 1)]
        # Where the laws are noise, so are their ratios: a second value, from every other node, drowns that noise.
        solved = np.isfinite(self.grid.error)
        unsure = np.where(solved, self.grid.error, 2.0)
        lifts = 3 * unsure / len(self.grid.coarse)
        coarse = [frame[:, self.grid.coarse] + lift for frame, lift in zip(frames, lifts, strict=True)]
        values = np.maximum(np.stack([at(frame) for frame in frames], axis=1), 0)
        rough = np.stack([at(frame / frame.sum(axis=1, keepdims=True)) for frame in coarse], axis=1)
        # Elsewhere a change of the laws is weighted by the log-ratio of a law to the mixture, of the order of sqrt(I).
        error = np.where(solved, 15 * unsure * np.sqrt(values) + 3 * abs(rough - values) + 1e-14, np.inf)
        distinct = np.outer(mixed, np.ptp(self.grid.masses, axis=0).any(axis=1))
        values, error = values * distinct, np.where(distinct, error, 0.0)
        return Estimate.between(values, np.maximum(values - error, 0), values + error)


def _blocks(count: int, masses: Array) -> list[slice]:
    size = max(_AT_ONCE // masses.shape[1], 1)
    return [slice(first, first + size) for first in range(0, count, size)]


def data_sets(q: Quantities) -> Array:
    """Every count vector that is not negligible; refused at once if they are too many to solve."""
    limit = budget(q.but(effort=1), DATA_SETS[q.scenario.dimension])
    return count_vectors(q.scenario.data.n, population(q)[1], limit, "the count vectors of the data set").counts


def check_cost(q: Quantities, design: Design) -> None:
    if (design.known.max() + len(design.known) / 20) * len(q.at) * _NODES[q.scenario.dimension] > _MOST_LOGARITHMS:
        raise NotApplicable(
            f"exact information needs {design.known.max() + 1:,} mixtures at each of {len(q.at)} checkpoints"
        )


def laws_on_every_data_set(q: Quantities) -> Laws:
    def solve(q: Quantities) -> Laws:
        counts, points = data_sets(q), population(q)[0]
        processes = [law(on_counts(q, points, vector), "S") for vector in counts]
        # The information on one example among n is of the order of 1/n^2.
        rtol = max(q.rtol * min(0.01, 0.2 / q.scenario.data.n**2), 1e-11)
        try:
            grid = fp.common_grid(processes, q.at, rtol=rtol)
        except sde.InputError as problem:
            raise NotApplicable(f"exact information needs the densities of the weights: {problem}") from None
        if grid.reason:
            q.notes.unconverged[grid.reason] = None
        return Laws(counts, grid)

    return q.cached("laws on every data set", solve)
