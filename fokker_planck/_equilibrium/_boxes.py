"""Branch and bound over all of space, for where a Gibbs law has its mass and where a drift vanishes."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

import sde
from fokker_planck._axis import Array, Flags, Indices

Domain = Sequence[tuple[float, float]] | None

DEPTH = 42.0  # mass below exp(-DEPTH) of the whole is left out
_MOST_BOXES = 6000
_MOST_ROUNDS = 400
_PARTS = {1: 8, 2: 4, 3: 2}
_FIRST_PARTS = {1: 4096, 2: 64, 3: 16}  # for a Python function, which can only be sampled
FAR, NEAR = 1e40, 1e7  # what stands for infinity: for the mass under a formula, and for all else
_OVERFLOW = np.log(np.finfo(float).max)


@dataclass(frozen=True)
class Boxes:
    """`lows` and `highs` are [box, axis]."""

    lows: Array
    highs: Array

    def __len__(self) -> int:
        return len(self.lows)

    def __getitem__(self, chosen: Flags | Indices) -> Boxes:
        return Boxes(self.lows[chosen], self.highs[chosen])

    def __add__(self, other: Boxes) -> Boxes:
        return Boxes(np.vstack([self.lows, other.lows]), np.vstack([self.highs, other.highs]))

    @property
    def centres(self) -> Array:
        return (self.lows + self.highs) / 2

    @property
    def widths(self) -> Array:
        return self.highs - self.lows

    @property
    def hull(self) -> Array:
        return np.stack([self.lows.min(axis=0), self.highs.max(axis=0)], axis=1)

    @property
    def samples(self) -> Array:
        """The corners, the centre and the points between them: [axis, box, sample]."""
        shares = np.array(list(itertools.product((0.0, 0.5, 1.0), repeat=self.lows.shape[1])))
        return self.lows.T[:, :, None] * (1 - shares.T[:, None]) + self.highs.T[:, :, None] * shares.T[:, None]

    def split(self, axes: Indices, parts: int) -> Boxes:
        """Cut each box along its own axis: evenly near the origin, and geometrically far from it."""
        rows = np.arange(len(self))
        low, high = self.lows[rows, axes], self.highs[rows, axes]
        wide = np.arcsinh(high) - np.arcsinh(low) > 1
        stretched = np.sinh(np.linspace(np.arcsinh(low), np.arcsinh(high), parts + 1))
        cuts = np.where(wide, stretched, np.linspace(low, high, parts + 1))
        cuts[0], cuts[-1] = low, high
        lows, highs = np.tile(self.lows, (parts, 1, 1)), np.tile(self.highs, (parts, 1, 1))
        lows[:, rows, axes], highs[:, rows, axes] = cuts[:-1], cuts[1:]
        return Boxes(np.vstack(list(lows)), np.vstack(list(highs)))

    def edges(self, axis: int, most: int) -> Array:
        """The ends of the boxes on an axis, thinned to about `most` but as graded as they are."""
        ends = np.union1d(self.lows[:, axis], self.highs[:, axis])
        return np.union1d(ends[:: max(1, len(ends) // most)], ends[-1])

    def at_infinity(self, edge: float) -> Flags:
        return np.maximum(self.highs, -self.lows).max(axis=1) > edge / 10


def ranges(field: sde.Field, boxes: Boxes, sampled: bool) -> tuple[Array, Array]:
    """Bounds on each box: by interval arithmetic, or else from samples, with their spread as a margin."""
    if field.is_formula and not sampled:
        low, high = sde.enclose(field, boxes.lows, boxes.highs)
    else:
        values = field(*boxes.samples)
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        low, high = np.where(low == high, low, 2 * low - high), np.where(low == high, high, 2 * high - low)
    return np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)


def _subdivide(
    fields: Sequence[sde.Field], domain: Domain, edge: float, judge: Callable[[Boxes, bool], tuple[Flags, Flags]]
) -> Boxes:
    """Split until `judge` has dropped or settled every box, each time along the axis that narrows `fields` most."""
    dimension, formula = fields[0].dimension, all(field.is_formula for field in fields)
    boxes = Boxes(*np.array(domain or [(-edge, edge)] * dimension, dtype=float).T[:, None])
    done, sampled = boxes[np.zeros(1, bool)], False
    for axis in range(dimension):
        boxes = boxes.split(np.full(len(boxes), axis), _PARTS[dimension] if formula else _FIRST_PARTS[dimension])
    for _ in range(_MOST_ROUNDS):
        kept, settled = judge(boxes, sampled)
        if np.sum(kept & ~settled) > _MOST_BOXES:
            if sampled:
                return done + boxes[kept]
            sampled = True  # the enclosures are too loose to make headway, as when large terms cancel
            continue
        settled |= (boxes.widths <= 1e-13 * abs(boxes.centres) + 1e-15).all(axis=1)
        done, boxes = done + boxes[kept & settled], boxes[kept & ~settled]
        if not len(boxes):
            break
        boxes = boxes.split(_best_axes(fields, boxes, sampled), _PARTS[dimension])
    return done + boxes


def _best_axes(fields: Sequence[sde.Field], boxes: Boxes, sampled: bool) -> Indices:
    dimension = boxes.lows.shape[1]
    if dimension == 1:
        return np.zeros(len(boxes), np.int64)
    # The spread along one axis at a time, through the centre.
    own = np.eye(dimension, dtype=bool)[:, None]
    lines = Boxes(*(np.where(own, ends, boxes.centres).reshape(-1, dimension) for ends in (boxes.lows, boxes.highs)))
    spread = sum(np.diff(ranges(field, lines, sampled), axis=0)[0] for field in fields)
    spread = np.nan_to_num(np.reshape(spread, (dimension, -1)), nan=1e290, posinf=1e290)
    stretched = (np.arcsinh(boxes.highs) - np.arcsinh(boxes.lows)).T
    # Far apart scales are separated first; a flat field is split where the box is longest.
    return np.where(stretched.max(axis=0) > 2, stretched, (spread + 1) * stretched**0.25).argmax(axis=0)


def where_mass_is(energy: sde.Field, weight: sde.Field | None, domain: Domain, edge: float) -> tuple[Boxes, Array]:
    """Boxes that hold the integral of |weight| exp(-energy), and on each an upper bound of its logarithm."""
    least = -np.inf  # the logarithm of an amount that the integral is known to reach
    home = np.inf  # the distance from the origin at which that amount was found

    def bounds(boxes: Boxes, sampled: bool) -> tuple[Array, Array, Flags]:
        (low, high), volume = ranges(energy, boxes, sampled), np.log(boxes.widths).sum(axis=1)
        values = energy(*boxes.samples)
        size, logs = np.zeros(len(boxes)), np.zeros(values.shape)
        if weight is not None:
            size = np.minimum(np.log(np.max(np.abs(ranges(weight, boxes, sampled)), axis=0)), _OVERFLOW)
            logs = np.minimum(np.log(abs(weight(*boxes.samples))), _OVERFLOW)
        finite = np.where(logs < _OVERFLOW, logs, -np.inf)  # a pole is no evidence of mass
        seen, best = (np.fmax.reduce(part, axis=1) for part in (logs, finite - values))
        # A box where the formula overflows or is undefined throughout has nothing to tell.
        most = np.where(np.isfinite(values).any(axis=1) | (low > -np.inf), volume + size - low, -np.inf)
        most = np.where(np.isnan(most) | np.isnan(values).all(axis=1), -np.inf, most)
        reached = np.fmax(volume + np.median(finite, axis=1) - high, best - 60 * energy.dimension)
        # What lies far below the whole needs less detail.
        allowed = 8 + np.clip(least - most, 0, DEPTH)
        return most, np.where(np.isfinite(reached), reached, -np.inf), (high - low < allowed) & (size - seen < 1)

    def judge(boxes: Boxes, sampled: bool) -> tuple[Flags, Flags]:
        nonlocal least, home
        most, reached, settled = bounds(boxes, sampled)
        distance = np.maximum(np.maximum(boxes.lows, -boxes.highs), 0).max(axis=1)
        if reached.max() > least:
            least, home = reached.max(), abs(boxes.centres[reached.argmax()]).max()
        if sampled:  # loose bounds never rule out a long, steep valley, so its far and hopeless end goes by samples
            most[(distance > 100 * (1 + home)) & (reached < least - 1e4)] = -np.inf
        return (most > -np.inf) & (most >= least - DEPTH), settled

    with np.errstate(all="ignore"):
        boxes = _subdivide([energy], domain, edge, judge)
        most = bounds(boxes, False)[0] if len(boxes) else np.empty(0)
    return boxes[most >= least - DEPTH], most[most >= least - DEPTH]


def where_drift_vanishes(drift: Sequence[sde.Field], beta: float, domain: Domain) -> Boxes:
    """Boxes around all zeros of the drift, each small enough for a law to vary little across it."""

    def judge(boxes: Boxes, sampled: bool) -> tuple[Flags, Flags]:
        low, high = np.array([ranges(component, boxes, sampled) for component in drift]).swapaxes(0, 1)
        defined = np.isfinite([component(*boxes.samples) for component in drift]).any(axis=2)
        work = beta * np.maximum(high, -low) * boxes.widths.T
        # Far away a drift can be tiny without vanishing, and only smaller boxes tell the two apart.
        allowed = 4 / (1 + abs(boxes.centres).max(axis=1) / 10)
        return ((low <= 0) & (high >= 0) & defined).all(axis=0), (work < allowed).all(axis=0)

    with np.errstate(all="ignore"):
        return _subdivide(drift, domain, NEAR, judge)
