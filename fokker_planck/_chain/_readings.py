"""From the frames of the spline scheme to readings of the observables, with the doubts that the scheme adds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import sde
from fokker_planck._axis import Array
from fokker_planck._between import IN_THE_NOISE
from fokker_planck._chain._lattice import Lattice, hull
from fokker_planck._chain._moves import Dynamics
from fokker_planck._chain._references import Reference
from fokker_planck._chain._ripple import ripple
from fokker_planck._chain._runaway import EXPLODES, NEGLIGIBLE
from fokker_planck._chain._spline_scheme import Frames
from fokker_planck._observables import Between, DensityAt, Entropy, Fisher, Mean, Readable
from fokker_planck._sampling import sample
from fokker_planck._snapshot import Reading, Snapshot

VALUES_AT_ONCE = 200_000
_BUILT_UP = "the small errors of many steps add up to more than the tolerance"


def read_frames(
    frames: Frames, observables: Sequence[Readable], dynamics: Dynamics, reference: Reference | None, accuracy: float
) -> list[Reading]:
    lattice, coupled = _viewing(frames, observables, reference), dynamics.coupled
    needs_floor = any(isinstance(o, Fisher) or is_power(o) for o in observables)
    shared: dict[Any, Any] = {}
    parts, count = [], max(VALUES_AT_ONCE // lattice.size, 1)
    for first in range(0, len(frames.steps), count):
        values, steps = frames.values[first : first + count], frames.steps[first : first + count]
        p, q, gap = _laws(values, coupled)
        floor = _floor(p, q if reference is None else p, frames.lattice, lattice, accuracy) if needs_floor else None
        if lattice is not frames.lattice:
            values = frames.lattice.interpolate(values.reshape(-1, values.shape[-1]), lattice.points)
            p, q, gap = _laws(values.reshape(len(steps), -1, lattice.size), coupled)
        log_q = None if reference is None else reference.log_density(lattice.points, steps)
        if log_q is not None:
            q = np.exp(log_q)
            gap, log_q = p - q, log_q.reshape(len(steps), *lattice.shape)
        p, q, gap = (law.reshape(len(steps), *lattice.shape) for law in (p, q, gap))
        exact = "" if reference is None else "q"
        snapshot = Snapshot(
            lattice.axes,
            steps.astype(float),
            p,
            q,
            gap,
            floor,
            exact=exact,
            log_exact=log_q,
            tolerance=accuracy,
            shared=shared,
        )
        parts.append([_read(observable, snapshot) for observable in observables])
    relative = 8 * accuracy + frames.inexact + (reference.error if reference else 0)
    readings = [Reading.joined(column) for column in zip(*parts, strict=True)]
    # Over many steps, what leaks through the faces of the box adds up.
    leaked = abs(frames.values[:, 0].sum(axis=1) * frames.lattice.volume - 1) * (not frames.escaped.any())
    readings = [reading.doubting((reading.scale.T * (relative + 5 * leaked)).T, _BUILT_UP) for reading in readings]
    if dynamics.differ_beyond_a_kink:
        # A gap that is fed only from the far tails is as uncertain as they are. A step from a point has no tails.
        from_a_point = (frames.steps == 1) & (not np.any(getattr(dynamics.chains[0].initial, "std", 1)))
        gap = abs(frames.values[:, 1]).sum(axis=1) * frames.lattice.volume
        feed = (
            dynamics.sizes[0, 0]
            / dynamics.noise[0, 0]
            * (abs(dynamics.steppers[0].batches.change).sum() or 1 / dynamics.chains[0].data.n)
        )
        faint = (gap < accuracy * feed) & ~from_a_point
        readings = [
            reading.doubting(faint * (reading.scale + accuracy * feed), IN_THE_NOISE)
            if _uses_gap(observable)
            else reading
            for observable, reading in zip(observables, readings, strict=True)
        ]
    escaped = np.sum(frames.escaped, axis=1, where=frames.escaped > NEGLIGIBLE)
    if not escaped.any():
        return readings
    return [
        replace(
            reading, doubt=reading.doubt + _effect(observable, escaped, reading, len(lattice.shape)), cause=EXPLODES
        )
        for observable, reading in zip(observables, readings, strict=True)
    ]


def is_power(observable: Readable) -> bool:
    return isinstance(observable, Between) and observable.divergence.power is not None


def _uses_gap(observable: Readable) -> bool:
    return isinstance(observable, Between | Fisher) or getattr(observable, "of", "") == "gap"


def _laws(values: Array, coupled: bool) -> tuple[Array, Array, Array]:
    """p, q and their gap from values[step, channel, node]."""
    first, last = values[:, 0], values[:, -1]
    return (first + last, first, last) if coupled else (last, first, last - first)


def _viewing(frames: Frames, observables: Sequence[Readable], reference: Reference | None) -> Lattice:
    """The lattice on which to read: finer if an observable interpolates, and wide enough for a reference law."""
    own = frames.lattice
    plain = all(
        is_power(o) or isinstance(o, Entropy) or (isinstance(o, Mean) and not getattr(o.f, "may_jump", True))
        for o in observables
    )
    spacing = own.spacing if plain else own.spacing / 1.4
    if reference is None:
        return own if plain else Lattice.covering(own.box, spacing)
    box = hull(own.box, reference.box(frames.steps))
    return Lattice.covering(box, np.minimum(spacing, reference.scale(frames.steps) / (1.5 if plain else 3.5)))


def _floor(p: Array, q: Array, own: Lattice, viewing: Lattice, accuracy: float) -> Array:
    """The noise of the smaller law at each node of the viewing lattice."""
    floor = ripple(np.ascontiguousarray(q), own.shape, accuracy / 1000)
    if p is not q and not np.all(abs(p - q) <= 0.1 * abs(q) + floor):
        floor = np.where(p < q, ripple(np.ascontiguousarray(p), own.shape, accuracy / 1000), floor)
    floor = floor.reshape(len(p), *own.shape)
    for axis, nodes in enumerate(viewing.nodes if viewing is not own else ()):
        nearest = np.rint((nodes - own.low[axis]) / own.spacing[axis]).astype(int)
        floor = floor.take(nearest, axis + 1, mode="clip")
    return floor


def _read(observable: Readable, snapshot: Snapshot) -> Reading:
    reading = observable.read(snapshot)
    if isinstance(observable, Mean):
        density = getattr(snapshot, observable.of)
        values = sample(observable.f, "the function to be averaged", snapshot.times[-1], *snapshot.coordinates)
        largest = float(abs(values).max() or not getattr(observable.f, "is_zero", False))
    elif isinstance(observable, Between) and observable.divergence.epsilon:
        density, largest = snapshot.gap, 1.0
    else:
        return reading
    # A rare event is measured only as well as the tail that it lies in, and may lie beyond the lattice altogether.
    return reading.doubting(0.1 * snapshot.tolerance * largest * snapshot.total(abs(density)), IN_THE_NOISE)


def _effect(observable: Readable, mass: Array, reading: Reading, dimension: int) -> Array:
    """How much the `mass` that ran away could change a value."""
    weight = np.inf
    if isinstance(observable, DensityAt):
        return mass[:, None] * reading.scale
    if isinstance(observable, Between) and observable.divergence.bounded:
        order = observable.divergence.order or 0.0
        return mass * np.exp((1 - order) * reading.values * bool(order)) / (1 - order)
    if isinstance(observable, Mean) and isinstance(observable.f, sde.Field) and observable.f.is_formula:
        everywhere = np.full((1, dimension), np.inf)
        weight = float(np.max(np.abs(sde.enclose(observable.f, -everywhere, everywhere, t=(0, np.inf)))))
    return np.where(mass > 0, weight * mass, 0.0)
