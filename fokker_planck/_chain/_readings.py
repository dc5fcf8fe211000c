"""From the frames of either scheme to readings of the observables, with the doubts that the spline scheme adds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import sde
from fokker_planck._axis import Array, Axis
from fokker_planck._between import IN_THE_NOISE
from fokker_planck._chain._lattice import MOST_NODES, Lattice, hull
from fokker_planck._chain._log_scheme import LogFrames
from fokker_planck._chain._references import Reference
from fokker_planck._chain._ripple import ripple
from fokker_planck._chain._runaway import EXPLODES, NEGLIGIBLE
from fokker_planck._chain._spline_scheme import Frames
from fokker_planck._observables import Between, DensityAt, Entropy, Fisher, Mean, Readable
from fokker_planck._snapshot import NOTHING, Reading, Snapshot

_VALUES_AT_ONCE = 200_000
_CREASED = "the law has creases that the grid does not follow"


def read_frames(
    frames: Frames, observables: Sequence[Readable], coupled: bool, reference: Reference | None, accuracy: float
) -> list[Reading]:
    lattice = _viewing(frames, observables, reference)
    needs_floor = any(isinstance(o, Fisher) or _is_power(o) for o in observables)
    shared: dict[Any, Any] = {}
    parts, count = [], max(_VALUES_AT_ONCE // lattice.size, 1)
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
            gap = p - q
        laws = (law.reshape(len(steps), *lattice.shape) for law in (p, q, gap))
        exact = "" if reference is None else "q"
        snapshot = Snapshot(lattice.axes, steps * 1.0, *laws, floor, exact=exact, tolerance=accuracy, shared=shared)
        parts.append([_read(observable, snapshot, log_q) for observable in observables])
    relative = 3 * accuracy + frames.inexact + (reference.error if reference else 0)
    readings = [Reading.joined(column) for column in zip(*parts, strict=True)]
    readings = [reading.doubting(relative * reading.scale, _CREASED) for reading in readings]
    escaped = np.sum(frames.escaped, axis=1, where=frames.escaped > NEGLIGIBLE)
    if not escaped.any():
        return readings
    return [
        replace(
            reading, doubt=reading.doubt + _effect(observable, escaped, reading, len(lattice.shape)), cause=EXPLODES
        )
        for observable, reading in zip(observables, readings, strict=True)
    ]


def _is_power(observable: Readable) -> bool:
    return isinstance(observable, Between) and observable.divergence.power is not None


def _laws(values: Array, coupled: bool) -> tuple[Array, Array, Array]:
    """p, q and their gap from values[step, channel, node]."""
    first, last = values[:, 0], values[:, -1]
    return (first + last, first, last) if coupled else (last, first, last - first)


def _viewing(frames: Frames, observables: Sequence[Readable], reference: Reference | None) -> Lattice:
    """The lattice on which to read: finer if an observable interpolates, and wide enough for a reference law."""
    own = frames.lattice
    plain = all(
        _is_power(o) or isinstance(o, Entropy) or (isinstance(o, Mean) and not getattr(o.f, "may_jump", True))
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


def _read(observable: Readable, snapshot: Snapshot, log_q: Array | None) -> Reading:
    unbounded = isinstance(observable, Fisher) or (
        isinstance(observable, Between) and not observable.divergence.bounded
    )
    if log_q is not None and unbounded and np.any((snapshot.q < NOTHING) & (snapshot.p > snapshot.floor)):
        if observable not in (Between(sde.Divergence("kl")), Fisher()):
            return observable.read(snapshot).doubting(np.full(len(log_q), np.inf), IN_THE_NOISE)
        snapshot = replace(
            snapshot, logs=(np.log(np.maximum(snapshot.p, snapshot.floor.min())), log_q.reshape(snapshot.p.shape))
        )
    reading = observable.read(snapshot)
    if isinstance(observable, Mean) or (isinstance(observable, Between) and observable.divergence.epsilon):
        # What happens only where the law is noise, or beyond the lattice, has not been measured.
        density = getattr(snapshot, getattr(observable, "of", "gap"))
        unseen = (reading.scale == 0) & density.reshape(len(density), -1).any(axis=1)
        return reading.doubting(unseen * snapshot.tolerance * 1e-3, IN_THE_NOISE)
    return reading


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


def log_snapshots(
    frames: LogFrames, observables: Sequence[Readable], reference: Reference | None, depth: float, accuracy: float
) -> Iterator[Snapshot]:
    """Where an observable interpolates densities, steep tails are first filled in by interpolating their logarithms."""
    own = lattice = frames.lattice
    logs = frames.logs.reshape(*frames.logs.shape[:2], *own.shape)
    if not all(_is_power(o) or isinstance(o, Fisher | Entropy) for o in observables):
        counted = np.maximum(logs, logs.max() - depth)
        falls = np.array([abs(np.diff(counted, axis=2 + axis)).max() for axis in range(len(own.shape))])
        factors = np.clip(falls / 0.7, 1, max((MOST_NODES / 3 / own.size) ** (1 / len(falls)), 1))
        lattice = Lattice(own.low, own.spacing / factors, ((own.shape - 1) * factors).astype(np.int64))
    count = max(_VALUES_AT_ONCE // lattice.size, 1)
    shared: dict[Any, Any] = {}
    for first in range(0, len(logs), count):
        part, steps = logs[first : first + count], frames.steps[first : first + count]
        for axis, nodes in enumerate(lattice.nodes if lattice is not own else ()):
            indices, weights = Axis.uniform(own.nodes[axis], 8).stencil(nodes)
            lines = np.moveaxis(part, 2 + axis, -1)
            part = np.moveaxis(sum(lines[..., i] * w for i, w in zip(indices.T, weights.T, strict=True)), -1, 2 + axis)
        log_p = part[:, -1]
        log_q = part[:, 0] if reference is None else reference.log_density(lattice.points, steps).reshape(log_p.shape)
        p, q = (np.where(log > -650, np.exp(log), 0.0) for log in (log_p, log_q))
        yield Snapshot(lattice.axes, steps * 1.0, p, q, p - q, logs=(log_p, log_q), tolerance=accuracy, shared=shared)
