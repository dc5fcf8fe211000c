"""What an engine shows of its laws, and what an observable reads off it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numba
import numpy as np

import sde
from fokker_planck._axis import Array, Axis, Indices, mesh, outer

AT_THE_EDGE = "the integrand has not died out at the edge of the box"
NOTHING = 1e-280  # a density that is about to underflow


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The densities p and q, and gap = p - q, at several times on one grid. Each is [time, *nodes].

    `gap` is evolved in its own right, so it keeps its relative accuracy when p and q nearly coincide.
    With one law only, `q` and `gap` are `p` and zero.
    """

    axes: tuple[Axis, ...]
    times: Array
    p: Array
    q: Array
    gap: Array
    floor: Array | None = None  # densities under this are noise; None for a scheme that is accurate in the tails
    logs: tuple[Array, Array] | None = None  # log p and log q, given where the densities may underflow
    velocity: Snapshot | None = None  # the time derivatives of p, q and gap
    exact: str = ""  # "p" or "q" if that one is a fixed law, evaluated without noise
    log_exact: Array | None = None  # its logarithm
    beyond: float = 0.0  # the mass that the fixed law has outside the box
    tolerance: float = 1e-9  # what an observable's own quadrature may add, relative to its scale
    shared: dict[Any, Any] = field(default_factory=dict)  # work that depends on the grid alone

    @property
    def weights(self) -> Array:
        if "weights" not in self.shared:
            self.shared["weights"] = outer([axis.weights for axis in self.axes])
        return self.shared["weights"]

    @property
    def positive(self) -> bool:
        """Whether the scheme keeps its relative accuracy in the tails, down to one floor for all the nodes."""
        return self.floor is None or self.logs is not None or np.ndim(self.floor) == 0

    @property
    def coordinates(self) -> tuple[Array, ...]:
        return mesh([axis.nodes for axis in self.axes])

    def total(self, values: Array, weights: Array | None = None) -> Array:
        """The integral of `values` at each time."""
        return np.einsum(
            "tn,n->t", values.reshape(len(values), -1), (self.weights if weights is None else weights).ravel()
        )

    def size(self, integrand: Array, weights: Array | None = None) -> Reading:
        """The integral of a non-negative `integrand`. What lies in the rim of the box is counted as doubt."""
        weights = self.weights if weights is None else weights
        if "rims" not in self.shared:
            self.shared["rims"] = np.array([axis.rim_counts for axis in self.axes])
        values = np.ascontiguousarray(integrand).reshape(len(integrand), -1)
        total, doubt, shares = _size(values, weights.ravel(), np.array(weights.shape), self.shared["rims"])
        return Reading(total, total, doubt, AT_THE_EDGE, shares)

    def unless_beyond(self, reading: Reading, density: Array) -> Reading:
        """An integrand that is zero all over the box may live outside it, for as long as `density` reaches that far."""
        if reading.scale.all():
            return reading
        reach = self.size(abs(density) * (reading.scale == 0).reshape((-1,) + (1,) * len(self.axes)))
        if reach.doubt.max() < 1e10 * NOTHING:
            return reading
        reading = reading.doubting(reach.doubt, AT_THE_EDGE)
        return replace(reading, outskirts=np.maximum(reading.outskirts, np.greater(reach.outskirts, NOTHING)))

    def marginals(self) -> list[Array]:
        """On each axis, the shape of the two laws over all the times."""
        mass, others = abs(self.p + self.q).sum(axis=0) * self.weights, set(range(len(self.axes)))
        return [mass.sum(axis=tuple(others - {k})) / axis.weights / mass.sum() for k, axis in enumerate(self.axes)]

    def swapped(self) -> Snapshot:
        logs, exact = self.logs and (self.logs[1], self.logs[0]), {"p": "q", "q": "p", "": ""}[self.exact]
        return replace(self, p=self.q, q=self.p, gap=-self.gap, logs=logs, exact=exact, velocity=None)

    def advanced(self, instants: Array) -> Snapshot:
        """The laws moved along their velocity, for one short time at each of the times."""
        assert self.velocity is not None
        step = instants.reshape((-1,) + (1,) * len(self.axes))
        p, q, gap = (getattr(self, name) + step * getattr(self.velocity, name) for name in ("p", "q", "gap"))
        now, change = self.logs, self.velocity.logs
        logs = now and change and (now[0] + step * change[0], now[1] + step * change[1])
        return replace(self, times=self.times + instants, p=p, q=q, gap=gap, logs=logs)


@dataclass(frozen=True)
class Reading:
    """An observable on one grid, [time] or [time, point].

    `scale` is the size that `rtol` refers to. `doubt` is the error that finer grids would not reveal, and
    `cause` says where it comes from.
    """

    values: Array
    scale: Array
    doubt: Array
    cause: str = ""
    outskirts: Array | float = 0.0  # [axis, side]: the largest share of the integrand in each rim of the box
    noisy: bool = False  # whether densities under the floor matter

    @classmethod
    def joined(cls, parts: Sequence[Reading]) -> Reading:
        """Consecutive times as one reading."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.scale for part in parts]),
            np.concatenate([part.doubt for part in parts]),
            max(parts, key=lambda part: np.max(part.doubt / np.maximum(np.nan_to_num(part.scale), 1e-290))).cause,
            reduce(np.maximum, [part.outskirts for part in parts]),
            any(part.noisy for part in parts),
        )

    def doubting(self, doubt: Array, cause: str) -> Reading:
        """The same with one more source of error; the larger source keeps its name."""
        larger = doubt.sum() >= self.doubt.sum()
        return replace(self, doubt=self.doubt + doubt, cause=cause if larger and cause else self.cause)


@sde.compiled(fastmath={"reassoc", "contract"}, error_model="numpy")
def _size(values: Array, weights: Array, shape: Indices, rims: Indices) -> tuple[Array, Array, Array]:
    totals, doubts, shares = np.zeros(len(values)), np.zeros(len(values)), np.zeros((len(shape), 2))
    marginals, length = np.empty((len(shape), shape.max())), shape[-1]
    for time in range(len(values)):
        marginals[:] = 0.0
        last, row = marginals[-1], values[time]
        for line in range(len(weights) // length):
            first, subtotal = numba.uint64(line * length), 0.0
            for i in range(numba.uint64(length)):
                amount = row[first + i] * weights[first + i]
                last[i] += amount
                subtotal += amount
            totals[time] += subtotal
            for k in range(len(shape) - 1):
                marginals[k, line % shape[1] if k else line // shape[1] if len(shape) == 3 else line] += subtotal
        for k in range(len(shape)):
            for side in range(2):
                rim = outer_half = 0.0
                for i in range(rims[k, side]):
                    amount = marginals[k, shape[k] - 1 - i if side else i]
                    rim, outer_half = rim + amount, outer_half + amount * (2 * i < rims[k, side])
                if 0 < rim < np.inf:
                    # Beyond lies less than the rim if the integrand falls steeply, and anything if it does not fall.
                    beyond = rim * min(0.1 + 30 * (outer_half / rim) ** 2, 3.0)
                    doubts[time] += beyond if beyond < 0.05 * totals[time] else np.inf
                    shares[k, side] = max(shares[k, side], rim / totals[time])
    return totals, doubts, shares
