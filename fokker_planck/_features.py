"""Finding features of a field that are narrow enough for every coarse grid to step over.

A formula is screened term by term with interval arithmetic, which misses nothing however narrow it is.
A Python function can only be sampled.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

import sde
from fokker_planck._axis import Array, Flags, mesh

CELLS = {1: 96, 2: 24, 3: 10}  # along each axis of the first screen
SAMPLES = {1: 2**15, 2: 2**8, 3: 2**6}  # along each axis, for a Python function
MOST_CELLS = 3000
MOST_HALVINGS = 36
MOST_ROWS = 2000  # a term with more data rows than this is screened on that many of them


@dataclass(frozen=True)
class Feature:
    """Between `low` and `high` on `axis`, the field varies on the scale `width`."""

    axis: int
    low: float
    high: float
    width: float

    def points(self, axis: int) -> Array:
        """Points close enough together to see the feature."""
        count = int(min((self.high - self.low) / self.width, 200)) + 2
        return np.linspace(self.low, self.high, count if axis == self.axis else 0)


@lru_cache(maxsize=64)
def kinks_of(field: sde.Field) -> list[sde.Field]:
    return field.kinks()


def narrow_features(fields: Sequence[sde.Field], box: Array, span: tuple[float, float]) -> list[Feature]:
    """The features of the fields in `box` [axis, side], at the start, the middle and the end of the time `span`."""
    # Rounding the box lets one screen serve all the grids of a solve, and all the solves of a formula.
    units = [2.0 ** math.floor(math.log2((high - low) / 2)) for low, high in box.tolist()]
    rounded = tuple(
        (low // unit * unit, -(-high // unit) * unit) for (low, high), unit in zip(box.tolist(), units, strict=True)
    )
    found: set[Feature] = set()
    for field in fields:
        for t in {span[0], sum(span) / 2, span[1]} if field.uses_time else {0.0}:
            if not field.is_formula:
                found.update(_by_sampling(field, box, t))
            for term in field.terms:
                if _may_hide_features(term.basis, field.dimension):
                    rows = frozenset(map(tuple, term.values[:MOST_ROWS].tolist()))
                    found.update(_by_intervals(term.basis, rows, rounded, t))
    return [f for f in found if f.high > box[f.axis, 0] and f.low < box[f.axis, 1]]


@lru_cache(maxsize=1024)
def _may_hide_features(basis: Any, dimension: int) -> bool:
    return not basis.is_polynomial(*map(sde.coordinate, range(dimension)))


@lru_cache(maxsize=256)
def _by_intervals(
    basis: Any, rows: frozenset[tuple[float, ...]], box: tuple[tuple[float, float], ...], t: float
) -> list[Feature]:
    """Halve the cells where the term may leave the range that coarse samples show, until it does or cannot."""
    dimension, count = len(box), CELLS[len(box)]
    # Unequal weights keep rows from cancelling; the true ones would defeat the cache.
    term = sde.Field.from_expression(
        basis, dimension, {row: Fraction(100 + k % 37, 100) for k, row in enumerate(sorted(rows))}
    )
    size = np.ptp(box, axis=1) / count
    lows = np.indices((count,) * dimension).reshape(dimension, -1).T * size + np.array(box)[:, 0]
    seen = _without_spikes(term(*(lows + 0.47 * size).T, t=t).reshape((count,) * dimension))
    if not np.isfinite(seen).any():
        return []
    least, most = (extreme(seen[np.isfinite(seen)]) for extreme in (np.min, np.max))
    middle, reach = (least + most) / 2, 1.5 * (most - least) + 1e-12 * abs(least + most)
    corners = np.indices((2,) * dimension).reshape(dimension, -1).T
    whole, found = np.array(box), np.empty((0, dimension))
    for _ in range(MOST_HALVINGS):
        low, high = sde.enclose(term, lows, lows + size, (t, t))
        with np.errstate(invalid="ignore", over="ignore"):
            excess = np.nan_to_num(np.maximum(high - middle, middle - low), nan=np.inf, posinf=np.inf)
            sampled = abs(term(*(lows + 0.47 * size).T, t=t) - middle)
        # What only grows towards the sides of the box is steep, not narrow.
        inner = (
            (lows >= whole[:, 0] + np.ptp(whole, axis=1) / count / 1.01)
            & (lows + size <= whole[:, 1] - np.ptp(whole, axis=1) / count / 1.01)
        ).all(axis=1)
        suspect = (excess > reach) & np.isfinite(sampled) & inner
        if not suspect.any():
            return []
        peak, tallest = excess[suspect].max(), sampled[suspect].max()
        if tallest > reach:
            found = lows[suspect & (excess > tallest / 30)]
            # One sample may have landed on a feature by luck. It is resolved when one nearby agrees.
            top = lows[suspect][np.argmax(sampled[suspect])]
            beside = abs(term(*(top + np.array([[0.1], [0.85]]) * size).T, t=t) - middle)
            if peak / 2.5 < tallest and beside.max() > tallest / 3:
                break
        keep = np.flatnonzero(suspect & (excess > tallest / 1000))
        if len(keep) * len(corners) > MOST_CELLS and tallest > reach:
            break
        keep = keep[np.argsort(-excess[keep])[: MOST_CELLS // len(corners)]]
        size = size / 2
        lows = (lows[keep, None] + corners * size).reshape(-1, dimension)
    axes = [k for k in range(dimension) if sde.coordinate(k) in basis.free_symbols]
    return [feature for k in axes for feature in _clusters(k, found[:, k], size[k], 1.5 * size[k])]


def _without_spikes(values: Array) -> Array:
    """The median of each value and its two neighbours, along each axis in turn."""
    for k in range(values.ndim):
        turned = np.moveaxis(values, k, 0).copy()
        turned[1:-1] = np.sort([turned[:-2], turned[1:-1], turned[2:]], axis=0)[1]
        values = np.moveaxis(turned, 0, k)
    return values


def _by_sampling(field: sde.Field, box: Array, t: float) -> Iterator[Feature]:
    nodes = [np.linspace(low, high, SAMPLES[len(box)]) for low, high in box]
    values, noise = field(*mesh(nodes), t=t), 1e-12 * field.magnitude(*mesh(nodes), t=t)
    for k, x in enumerate(nodes):
        yield from abrupt_stretches(k, x, np.moveaxis(values, k, 0), float(np.nanmax(noise, initial=0)))


def abrupt_stretches(axis: int, nodes: Array, values: Array, noise: float) -> Iterator[Feature]:
    """Where `values` [node, ...] bend far more sharply than they usually do, on the finest scale that shows it."""
    with np.errstate(invalid="ignore", over="ignore"):
        bends = np.nan_to_num(abs(np.diff(values, 4, axis=0)), nan=0, posinf=0).reshape(len(nodes) - 4, -1).max(axis=1)
    # Against the surroundings on either side, so that a steep but smooth wall is not taken for a feature.
    blocks = np.array([np.quantile(part, 0.25) for part in np.array_split(bends, min(16, len(bends) // 12))])
    around = np.maximum(np.maximum(np.append(blocks[1:], 0), np.append(0, blocks[:-1])), blocks)
    sharp: Flags = bends > 300 * around[np.arange(len(bends)) * len(blocks) // len(bends)] + noise
    spacing = nodes[1] - nodes[0]
    for stretch in _clusters(axis, nodes[2:-2][sharp], spacing, spacing):
        length = stretch.high - stretch.low
        yield Feature(axis, stretch.low - spacing, stretch.high, max(length / 14, spacing / 2))


def _clusters(axis: int, lows: Array, size: float, width: float) -> Iterator[Feature]:
    lows = np.unique(lows)
    for run in np.split(lows, np.flatnonzero(np.diff(lows) > 8 * size) + 1) if len(lows) else []:
        yield Feature(axis, run[0] - size, run[-1] + 2 * size, width)
